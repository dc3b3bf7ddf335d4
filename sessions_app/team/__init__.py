"""What one person's work gives to the others in a project."""
