"""Finds lessons in turns by rules. Nothing here touches the database."""
