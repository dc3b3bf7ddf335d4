"""Connects hosts: installs the client, gets a token, and edits their settings."""
