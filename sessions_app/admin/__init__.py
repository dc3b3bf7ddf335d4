"""This app's pages in Django admin."""

from sessions_app.admin import sessions

__all__ = ["sessions"]
