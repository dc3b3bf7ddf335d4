"""The data folder and the database: making, locking and upgrading them."""
