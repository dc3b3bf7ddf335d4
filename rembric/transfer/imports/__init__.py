"""Bringing memory in: survey a source, map its projects to ours, then load it in batches."""
