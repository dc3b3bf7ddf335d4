"""Writes the block that goes before the model. Nothing here writes to the database."""
