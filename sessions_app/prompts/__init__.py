"""Reads a prompt: who wrote it, and what it is about."""
