"""Finding memories. docs/search.md describes the ranking and the index."""
