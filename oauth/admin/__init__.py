"""This app's pages in Django admin."""

from oauth.admin import grants, people, tokens

__all__ = ["grants", "people", "tokens"]
