"""Which project a git repository belongs to."""
