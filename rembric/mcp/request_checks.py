"""What a request to `/mcp` must pass before its body is read."""

import ipaddress
import re
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

from memories import limits
from memories.errors import InvalidInput
from memories.repositories.identity import check_fingerprint

_SLUG = re.compile(rf"[A-Za-z0-9_.-]{{1,{limits.SLUG}}}")


def foreign_address(request: HttpRequest) -> str | None:
    """Why the request seems to come from another site's page, as in DNS rebinding, if it does."""
    if not _host_is_allowed(request.META.get("HTTP_HOST", "")):
        return "This Host is not allowed. Add it to REMBRIC_MCP_ALLOWED_HOSTS on the server."
    origin = request.META.get("HTTP_ORIGIN")
    if origin is not None and not _origin_is_allowed(origin):
        return "This Origin is not allowed. Add it to REMBRIC_MCP_ALLOWED_ORIGINS on the server."
    return None


def check_slug(slug: str | None) -> None:
    if slug is not None and not _SLUG.fullmatch(slug):
        raise InvalidInput(
            f"A slug has up to {limits.SLUG} letters, digits, dots, hyphens and underscores.",
            code="invalid_project_slug",
        )


def check_fingerprint_header(value: str | None) -> None:
    if value is not None and value != "unavailable":
        check_fingerprint(value)


def _host_is_allowed(host: str) -> bool:
    if settings.MCP_ALLOWED_HOSTS:
        return host.lower() in map(str.lower, settings.MCP_ALLOWED_HOSTS)
    name = _hostname(f"//{host}")
    if _is_loopback(name) or not _is_loopback(settings.HOST.strip("[]")):
        return True
    return bool(name) and name == _hostname(settings.PUBLIC_URL)


def _origin_is_allowed(origin: str) -> bool:
    if settings.MCP_ALLOWED_ORIGINS:
        return origin.lower() in map(str.lower, settings.MCP_ALLOWED_ORIGINS)
    public = urlsplit(settings.PUBLIC_URL)
    return _is_loopback(_hostname(origin)) or (
        bool(public.netloc) and origin.lower() == f"{public.scheme}://{public.netloc}".lower()
    )


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    if name in ("127.0.0.1", "localhost"):
        return True
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
