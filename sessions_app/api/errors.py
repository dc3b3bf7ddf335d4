"""Renders every failure as `{"ok": false, "code", "message"}`."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.settings import api_settings

from memories import errors
from memories.lib.json_bodies import compact_json
from oauth import bearer

PROBLEMS_LISTED = 10


def render_exception(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, ValidationError):
        error = errors.InvalidInput("; ".join(list(_problems(error.detail))[:PROBLEMS_LISTED]))
    refusal = errors.as_refusal(error)
    response = Response(refusal.as_payload(), refusal.status)
    if isinstance(refusal, errors.Unauthenticated):
        response["WWW-Authenticate"] = bearer.challenge()
    if seconds := refusal.extras.get("retryAfterSeconds"):
        response["Retry-After"] = seconds
    return response


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    refusal = errors.NotFound(f"No route takes {request.method} at this path.", path=request.path)
    body = compact_json(refusal.as_payload())
    return HttpResponse(body, status=404, content_type="application/json")


def _problems(detail: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            whole = key == api_settings.NON_FIELD_ERRORS_KEY
            yield from _problems(inner, path if whole else (*path, str(key)))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _problems(inner, path)
    else:
        yield f"{'.'.join(path) or 'body'}: {str(detail).rstrip('.')}"
