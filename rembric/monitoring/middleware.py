"""Gives each request an id, a log line and a place in the latency histogram."""

import logging
import re
import secrets
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

from rembric import logs
from rembric.monitoring.metrics import request_seconds

logger = logging.getLogger("rembric.requests")

View = Callable[[HttpRequest], HttpResponseBase]

PROXY_ID = re.compile(r"[0-9A-Fa-f-]{16,64}")
PROBES = ("/livez", "/readyz")


def observe(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        identifier = given if PROXY_ID.fullmatch(given) else secrets.token_hex(8)
        # Left set, because Django logs a failed response after the last middleware has returned.
        logs.request_id.set(identifier)
        began = time.perf_counter()
        response = get_response(request)
        seconds = time.perf_counter() - began
        response["X-Request-Id"] = identifier

        route = _route(request)
        request_seconds.labels(route, f"{response.status_code // 100}xx").observe(seconds)
        if route not in PROBES and logger.isEnabledFor(logging.INFO):
            fields = {
                "method": (request.method or "")[:10],
                "route": route,
                "status": response.status_code,
                "ms": round(seconds * 1000, 1),
            }
            logger.info("request", extra={"fields": fields})
        return response

    return middleware


def _route(request: HttpRequest) -> str:
    """The pattern, up to any group in it, since the path holds whatever the caller chose."""
    match = request.resolver_match
    return "/" + match.route.lstrip("^").partition("(")[0] if match else "other"
