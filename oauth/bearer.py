"""Turns a request's bearer token into an actor."""

from urllib.parse import quote

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from memories import clock
from memories.access import Actor
from memories.errors import Unauthenticated
from memories.transactions import write_unless_busy
from oauth import lookup, throttling
from oauth.protocol.resources import SCOPES
from oauth.tokens import ACCESS_TOKEN_PREFIX, prefix_of


def authenticate(request: HttpRequest) -> Actor:
    """Reads the token's rights afresh, so that a revocation holds from the next request.

    It makes one query, and never waits for the write lock.
    """
    header: str | None = request.META.get("HTTP_AUTHORIZATION")
    scheme, _, secret = (header or "").strip().partition(" ")
    secret = secret.strip() if scheme.lower() == "bearer" else ""

    # A generated secret cannot be guessed, so a neighbour's failures need not stop its holder.
    if prefix_of(secret) is None:
        throttling.check_lockout(request)
    if header is None:
        raise Unauthenticated("Send `Authorization: Bearer <token>`.", code="missing_token")
    if not secret:
        throttling.note_failure(request)
        raise Unauthenticated(
            "Write the header as `Authorization: Bearer <token>`.", code="malformed_authorization"
        )

    found = lookup.find(secret)
    if found is None:
        # An access token is deleted when it is replaced, and only a 401 makes a client refresh.
        if prefix_of(secret) != ACCESS_TOKEN_PREFIX:
            throttling.check_lockout(request)
            throttling.note_failure(request)
        raise Unauthenticated("The token is not known to this server.")
    # A dead token is no guess. Counting it would keep its owner from signing in to replace it.
    if found.state != "active":
        raise Unauthenticated(f"The token is {found.state}.", code=f"token_{found.state}")
    if not found.used_lately:
        write_unless_busy(lambda: _note_use(found))
    return found.actor


def challenge(slug: str | None = None) -> str:
    """The `WWW-Authenticate` header of a 401, from which an OAuth client finds its way."""
    if not settings.PUBLIC_URL:
        return "Bearer"
    path = f"/mcp/{quote(slug, safe='')}" if slug else "/mcp"
    url = f"{settings.PUBLIC_URL}/.well-known/oauth-protected-resource{path}"
    scope = " ".join(SCOPES)
    return f'Bearer resource_metadata="{url}", scope="{scope}"'


@transaction.atomic
def _note_use(found: lookup.Found) -> None:
    rows = found.model._default_manager
    unlocked = rows.filter(id=found.id).select_for_update(skip_locked=True)
    rows.filter(id__in=unlocked.values("id")).update(last_used_at=clock.now())
