"""What plugins that report through the session routes get back: nudges, hints and saves."""
