"""The addresses and scopes that a client may ask for."""

import re

from django.conf import settings

from memories import limits

SCOPES = ("mcp", "read")
SLUG = rf"[A-Za-z0-9_.-]{{1,{limits.SLUG}}}"


def issuer() -> str:
    return f"{settings.PUBLIC_URL}/"


def address(slug: str | None) -> str:
    return f"{settings.PUBLIC_URL}/mcp/{slug}" if slug else f"{settings.PUBLIC_URL}/mcp"


def slug_of(resource: str) -> str | None:
    """None for the server as a whole. Raises `ValueError` for what is not an address of ours."""
    default_port = ":443" if settings.PUBLIC_URL.startswith("https:") else ":80"
    origin = f"(?i:{re.escape(settings.PUBLIC_URL)})(?:{default_port})?"
    match = re.fullmatch(rf"{origin}(?:/mcp(?:/({SLUG}))?)?/?(?:\?[^#]*)?", resource)
    if match is None:
        raise ValueError(f"The resource must be {address(None)} or {address('PROJECT')}.")
    return match[1]


def known_scopes(scope: str) -> list[str]:
    """Clients add scopes such as `offline_access` by habit, so unknown ones are dropped."""
    return [known for known in SCOPES if known in scope.split()]
