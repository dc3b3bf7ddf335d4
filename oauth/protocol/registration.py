"""Dynamic client registration (RFC 7591).

Anybody may register, so a registration confers nothing: it has no secret and no management
token, and its one way to a token is a person's consent.
"""

from typing import Any
from urllib.parse import urlsplit

from oauth2_provider.models import Application
from oauth2_provider.settings import oauth2_settings
from oauthlib.uri_validate import is_absolute_uri

from memories import limits
from memories.errors import InvalidInput
from memories.ids import new_id
from memories.lib.text import clean_optional
from memories.transactions import writing

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
GRANT_TYPES = ["authorization_code", "refresh_token"]


def accepted(metadata: object) -> dict[str, Any]:
    """Other methods that a client asks for are replaced with ours, as the RFC allows."""
    if not isinstance(metadata, dict):
        raise _invalid("Send a JSON object.")
    for field, needed in (("grant_types", "authorization_code"), ("response_types", "code")):
        asked = metadata.get(field)
        if asked is not None and not (isinstance(asked, list) and needed in asked):
            raise _invalid(f"{field}: must include {needed}.")
    uris = _redirect_uris(metadata.get("redirect_uris"))
    name = _name(metadata.get("client_name"))
    return {
        **({"client_name": name} if name else {}),
        "redirect_uris": uris,
        "token_endpoint_auth_method": "none",
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    }


def register(metadata: object) -> dict[str, Any]:
    described = accepted(metadata)
    with writing():
        client = Application.objects.create(
            client_id=f"oauthc_{new_id()}",
            name=described.get("client_name", ""),
            redirect_uris=" ".join(described["redirect_uris"]),
            client_type=Application.CLIENT_PUBLIC,
            authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
            registration_source=Application.RegistrationSource.DCR,
            client_secret="",
            hash_client_secret=False,
        )
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        **described,
    }


def _name(value: object) -> str:
    if not isinstance(value, str | None):
        raise _invalid("client_name: must be a string.")
    # Invisible and direction-changing characters could disguise the consent page.
    visible = "".join(c if c.isprintable() else " " for c in (value or "")[: limits.NAME])
    return clean_optional("client_name", " ".join(visible.split()), limits.NAME) or ""


def _redirect_uris(uris: object) -> list[str]:
    if not (isinstance(uris, list) and 1 <= len(uris) <= limits.REDIRECT_URIS):
        raise InvalidInput(
            f"redirect_uris: list 1 to {limits.REDIRECT_URIS} addresses.",
            code="invalid_redirect_uri",
        )
    for position, uri in enumerate(uris):
        if not (isinstance(uri, str) and len(uri) <= limits.REDIRECT_URI and _is_safe(uri)):
            raise InvalidInput(
                f"redirect_uris[{position}]: use https, http on loopback, or a scheme in "
                f"REMBRIC_OAUTH_APP_SCHEMES, in at most {limits.REDIRECT_URI} characters, "
                "with no user name or fragment.",
                code="invalid_redirect_uri",
            )
    return list(dict.fromkeys(uris))


def _is_safe(uri: str) -> bool:
    if not (uri.isascii() and uri.isprintable() and " " not in uri and is_absolute_uri(uri)):
        return False
    try:
        parts = urlsplit(uri)
        parts.port  # noqa: B018  # Raises for a bad one.
    except ValueError:
        return False
    if parts.scheme not in oauth2_settings.ALLOWED_REDIRECT_URI_SCHEMES or "@" in parts.netloc:
        return False
    if parts.scheme == "http":
        return parts.hostname in LOOPBACK_HOSTS
    return parts.scheme != "https" or bool(parts.hostname)


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_client_metadata")
