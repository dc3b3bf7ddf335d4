"""The lockout after failed attempts, and the rate limits. Both count in the shared cache."""

import ipaddress
import logging
import math
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest

from memories.access import Actor
from memories.errors import RateLimited

logger = logging.getLogger(__name__)


def client_address(request: HttpRequest) -> str:
    """The caller's address, or for IPv6 its /64, since one machine may hold all of that."""
    address: str = request.META.get("REMOTE_ADDR", "")
    if hops := settings.TRUSTED_PROXY_HOPS:
        # Each proxy appends its peer. Whatever stands further left, the caller wrote.
        forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
        if len(forwarded) >= hops:
            address = forwarded[-hops].strip() or address
    try:
        parsed = ipaddress.ip_address(_without_port(address))
    except ValueError:
        return "unknown"
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or ipaddress.ip_network((int(parsed), 64), strict=False))
    return str(parsed)


def check_lockout(request: HttpRequest) -> None:
    """Call it before looking at any secret that could be guessed, or is costly to check."""
    if ends := cache.get(f"lockout:{client_address(request)}"):
        raise _try_later("Too many failed attempts from this address.", ends)


def note_failure(request: HttpRequest) -> None:
    """No success clears the count, or anyone with an account could guess without end."""
    address = client_address(request)
    key = f"failures:{address}"
    if _count(key, settings.AUTH_LOCKOUT_WINDOW) >= settings.AUTH_LOCKOUT_MAX_FAILURES:
        seconds = settings.AUTH_LOCKOUT.total_seconds()
        cache.set(f"lockout:{address}", time.time() + seconds, math.ceil(seconds))
        cache.delete(key)
        logger.warning("Locked out %s for %d s after failed attempts.", address, seconds)


def check_rate(actor: Actor) -> None:
    """The limit for each token, and for each person's OAuth client."""
    if settings.RATE_LIMIT_ENABLED:
        window = timedelta(seconds=settings.RATE_LIMIT_BURST / settings.RATE_LIMIT_RPS)
        _limit(f"rate:{actor.principal_id}", settings.RATE_LIMIT_BURST, window)


def check_address_rate(request: HttpRequest, name: str, allowed: int, window: timedelta) -> None:
    """The limit for a route that anybody may call."""
    _limit(f"rate:{name}:{client_address(request)}", allowed, window)


def _limit(key: str, allowed: int, window: timedelta) -> None:
    # The cache expires in whole seconds, so a window is stretched to them at the same rate.
    seconds = math.ceil(window.total_seconds())
    if _count(key, window) > round(allowed * seconds / window.total_seconds()):
        raise _try_later("Too many requests.", cache.get(f"{key}:ends", 0))


def _count(key: str, window: timedelta) -> int:
    """Adds one to a count that lasts for `window` from its first use."""
    seconds = math.ceil(window.total_seconds())
    # The window has a key of its own, since caches differ in what `incr` does to an expiry.
    if cache.add(f"{key}:ends", time.time() + seconds, seconds):
        cache.delete(key)
    with suppress(ValueError):  # A new window may have begun just now.
        if not cache.add(key, 1, seconds):
            count = cache.incr(key)
            cache.touch(key, seconds)
            return count
    return 1


def _try_later(reason: str, ends: float) -> RateLimited:
    seconds = max(1, math.ceil(ends - time.time()))
    return RateLimited(f"{reason} Try again in {seconds} s.", retryAfterSeconds=seconds)


def _without_port(address: str) -> str:
    if address.startswith("["):
        return address[1:].partition("]")[0]
    return address.partition(":")[0] if address.count(":") == 1 else address
