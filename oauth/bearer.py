"""Turns a request's bearer token into an actor."""

from datetime import timedelta

from django.http import HttpRequest

from memories import clock
from memories.access import Actor
from memories.errors import Unauthenticated
from memories.transactions import write_unless_busy
from oauth.models import Token
from oauth.tokens import digest_of

LAST_USE_RESOLUTION = timedelta(minutes=1)


def authenticate(request: HttpRequest) -> Actor:
    """Reads the token's rights afresh, so that a revocation holds from the next request."""
    secret = _bearer_secret(request)
    tokens = Token.objects.select_related("principal__person")
    try:
        token = tokens.get(digest=digest_of(secret))
    except Token.DoesNotExist:
        raise Unauthenticated("The token is not known to this server.") from None
    if not token.principal.person.is_active:
        raise Unauthenticated("The token's owner is deactivated.", code="token_revoked")
    if token.state != "active":
        raise Unauthenticated(f"The token is {token.state}.", code=f"token_{token.state}")
    _note_use(token)
    return token.as_actor()


def challenge(slug: str | None = None) -> str:
    """The `WWW-Authenticate` header of a 401."""
    return "Bearer"


def _bearer_secret(request: HttpRequest) -> str:
    header: str | None = request.META.get("HTTP_AUTHORIZATION")
    if header is None:
        raise Unauthenticated("Send `Authorization: Bearer <token>`.", code="missing_token")
    scheme, _, secret = header.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated(
            "Write the header as `Authorization: Bearer <token>`.", code="malformed_authorization"
        )
    return secret.strip()


def _note_use(token: Token) -> None:
    now = clock.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_RESOLUTION:
        write_unless_busy(lambda: Token.objects.filter(id=token.id).update(last_used_at=now))
