"""The routes behind the commands that people type. docs/terminal.md has both."""
