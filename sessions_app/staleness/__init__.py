"""Ties memories to the files that they cite. Clients report hashes, never content."""
