"""What was said and committed, as it was. docs/history.md describes it."""
