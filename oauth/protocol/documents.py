"""Client ID Metadata Documents: a client whose id is the address of its own registration.

The toolkit fetches them, and guards what may be fetched. This adds our rules for a registration.
"""

from typing import Any

from django.conf import settings
from django.db import connection
from oauth2_provider.cimd import CIMDError, SafeMetadataFetcher

from memories.errors import InvalidInput
from oauth.protocol import registration


class Fetcher(SafeMetadataFetcher):  # type: ignore[misc]
    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        """One document serves every server, so it may list grants that the toolkit would refuse."""
        document, seconds = super().fetch(client_id)
        method = document.get("token_endpoint_auth_method")
        offered = document.get("token_endpoint_auth_methods_supported")
        if method not in (None, "none") and not (isinstance(offered, list) and "none" in offered):
            raise CIMDError("The client cannot do without authentication.")
        try:
            return document | {"client_name": ""} | registration.accepted(document), seconds
        except InvalidInput as refusal:
            raise CIMDError(refusal.message) from None


class OutsideTransactions:
    """A stranger's server must not hold the write lock, so `/token` uses what is stored."""

    def has_permission(self, request: object, client_id: str) -> bool:
        return bool(settings.OAUTH_CLIENT_DOCUMENTS) and not connection.in_atomic_block
