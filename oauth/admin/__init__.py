"""This app's pages in Django admin."""

from oauth.admin import grants, invitations, people, tokens

__all__ = ["grants", "invitations", "people", "tokens"]
