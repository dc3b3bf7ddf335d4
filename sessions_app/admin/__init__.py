"""This app's pages in Django admin."""

from sessions_app.admin import notes, sessions

__all__ = ["notes", "sessions"]
