"""Stores what the hooks report, shows it to its owner, and lets it expire."""
