"""A language model reads a finished session, and what it can prove is kept."""
