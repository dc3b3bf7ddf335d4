"""`/mcp`, `/mcp/<slug>` and `/healthz`: who may call, and how a refusal looks over HTTP."""

import functools
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django.views.decorators.csrf import csrf_exempt

from memories import projects
from memories.access import project_archived
from memories.errors import Refusal, Unauthenticated, as_refusal
from oauth import bearer, throttling
from rembric.mcp import request_checks
from rembric.mcp.calls import Call
from rembric.mcp.replies import RpcError, json_response
from rembric_client import __version__

View = Callable[..., HttpResponseBase]

_FOREIGN_ADDRESS = -32000


def _answers_refusals(view: View) -> View:
    @csrf_exempt
    @functools.wraps(view)
    def answer(request: HttpRequest, **parts: str) -> HttpResponseBase:
        try:
            return view(request, **parts)
        except RpcError as error:
            return error.as_response()
        except Exception as error:
            refusal = as_refusal(error)
        response = json_response(refusal.as_payload(), refusal.status)
        if isinstance(refusal, Unauthenticated):
            response["WWW-Authenticate"] = bearer.challenge(parts.get("slug"))
        if seconds := refusal.extras.get("retryAfterSeconds"):
            response["Retry-After"] = seconds
        return response

    return answer


def _shared_with_allowed_origins(view: View) -> View:
    """A page sends no token with its preflight, and must be able to read a 401's challenge."""

    @functools.wraps(view)
    def answer(request: HttpRequest, **parts: str) -> HttpResponseBase:
        origin = request.META.get("HTTP_ORIGIN")
        if origin is None or request_checks.foreign_address(request):
            return view(request, **parts)
        response: HttpResponseBase
        if request.method == "OPTIONS":
            response = HttpResponse(status=204)
            response["Access-Control-Allow-Methods"] = "POST, DELETE"
            response["Access-Control-Allow-Headers"] = "*, Authorization"
            response["Access-Control-Max-Age"] = "3600"
        else:
            response = view(request, **parts)
            response["Access-Control-Expose-Headers"] = "*"
        response["Access-Control-Allow-Origin"] = origin
        patch_vary_headers(response, ["Origin"])
        return response

    return answer


@_shared_with_allowed_origins
@_answers_refusals
def mcp(request: HttpRequest, slug: str | None = None) -> HttpResponseBase:
    # The SDK takes half a second to import, which no command should pay for loading the URLs.
    from rembric.mcp import transport

    if reason := request_checks.foreign_address(request):
        raise RpcError(_FOREIGN_ADDRESS, reason, status=403)
    request_checks.check_slug(slug)
    actor = bearer.authenticate(request)
    throttling.check_rate(actor)
    project = projects.find_project(actor, slug) if slug else None
    if project is not None and project.is_archived:
        raise project_archived(project)

    call = Call(request, actor, slug, project)
    request_checks.check_fingerprint_header(call.fingerprint)
    if request.method == "POST":
        return transport.post(call)
    if request.method == "DELETE":
        return transport.delete(call)
    return _not_allowed("POST, DELETE")


@_answers_refusals
def healthz(request: HttpRequest) -> HttpResponse:
    """Checking the token reads the database, so this fails when the database does."""
    try:
        actor = bearer.authenticate(request)
    except Unauthenticated as refusal:
        if refusal.code in ("token_revoked", "token_expired"):
            refusal.code = "token_invalid"
        raise
    throttling.check_rate(actor)
    if request.method not in ("GET", "HEAD"):
        return _not_allowed("GET, HEAD")
    return json_response({"ok": True, "version": __version__})


def _not_allowed(methods: str) -> HttpResponse:
    refusal = Refusal(f"This address takes {methods}.", code="method_not_allowed")
    response = json_response(refusal.as_payload(), 405)
    response["Allow"] = methods
    return response
