"""The routes that OAuth clients call. They take no cookie, so any origin may call them."""

import functools
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.views.decorators.csrf import csrf_exempt
from oauth2_provider.oauth2_backends import get_oauthlib_core

from memories import limits
from memories.errors import InvalidInput, RateLimited, Refusal, TooLarge
from memories.lib.json_bodies import read_body
from memories.transactions import writing
from oauth import throttling
from oauth.protocol import registration, resources, rotation

View = Callable[..., HttpResponse]

QUARTER_HOUR = timedelta(minutes=15)
DESCRIPTIONS = {
    "invalid_client": "The client is not registered. Register again.",
    "invalid_grant": "The code or refresh token is wrong, spent, expired or revoked.",
}


def needs_oauth(view: View) -> View:
    @functools.wraps(view)
    def gated(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if settings.PUBLIC_URL:
            return view(request, **kwargs)
        message = "OAuth is off. Set REMBRIC_PUBLIC_URL on the server, or use an API token."
        return JsonResponse({"ok": False, "code": "not_found", "message": message}, status=404)

    return gated


def refusal_response(refusal: Refusal) -> HttpResponse:
    code, status = refusal.code, 400
    if isinstance(refusal, RateLimited):
        code, status = "too_many_requests", 429
    elif isinstance(refusal, TooLarge):
        code, status = "invalid_request", 413
    response = _error(code, refusal.message, status)
    if isinstance(refusal, RateLimited):
        response["Retry-After"] = refusal.extras["retryAfterSeconds"]
    return response


def endpoint(*methods: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @csrf_exempt
        @needs_oauth
        @functools.wraps(view)
        def answer(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if request.method == "OPTIONS":
                response = HttpResponse(status=204)
                response["Access-Control-Allow-Methods"] = ", ".join(methods)
                response["Access-Control-Allow-Headers"] = "*, Authorization"
            elif request.method not in methods:
                response = _error("method_not_allowed", f"Use {methods[0]}.", 405)
                response["Allow"] = ", ".join(methods)
            else:
                try:
                    response = view(request, **kwargs)
                except Refusal as refusal:
                    response = refusal_response(refusal)
            response["Access-Control-Allow-Origin"] = "*"
            response["Cache-Control"] = "no-store"
            return response

        return answer

    return decorate


@endpoint("GET", "HEAD")
def server_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(
        {
            "issuer": resources.issuer(),
            "authorization_endpoint": f"{settings.PUBLIC_URL}/authorize",
            "token_endpoint": f"{settings.PUBLIC_URL}/token",
            "registration_endpoint": f"{settings.PUBLIC_URL}/register",
            "revocation_endpoint": f"{settings.PUBLIC_URL}/revoke",
            "response_types_supported": ["code"],
            "grant_types_supported": registration.GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
            "revocation_endpoint_auth_methods_supported": ["none"],
            "scopes_supported": resources.SCOPES,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": settings.OAUTH_CLIENT_DOCUMENTS,
        }
    )


@endpoint("GET", "HEAD")
def resource_metadata(request: HttpRequest, path: str = "") -> HttpResponse:
    """Every slug has a document, so that nobody learns here which projects exist."""
    return JsonResponse(
        {
            "resource": f"{settings.PUBLIC_URL}/{path}",
            "authorization_servers": [resources.issuer()],
            "scopes_supported": resources.SCOPES,
            "bearer_methods_supported": ["header"],
            "resource_name": "Rembric",
        }
    )


@endpoint("POST")
def register(request: HttpRequest) -> HttpResponse:
    throttling.check_address_rate(request, "register", 20, timedelta(hours=1))
    body = read_body(request, limits.OAUTH_BODY_BYTES)
    try:
        metadata = json.loads(body)
    except (ValueError, RecursionError):
        metadata = None
    return JsonResponse(registration.register(metadata), status=201)


@endpoint("POST")
def token(request: HttpRequest) -> HttpResponse:
    form = _read_form(request)
    # A hosted client refreshes for all its users from a few addresses, so that is never held back.
    if not rotation.is_recent(form.get("refresh_token", "")):
        throttling.check_address_rate(request, "token", 50, QUARTER_HOUR)
    if form.get("grant_type") not in registration.GRANT_TYPES:
        raise InvalidInput(
            f"grant_type: use {' or '.join(registration.GRANT_TYPES)}.",
            code="unsupported_grant_type" if form.get("grant_type") else "invalid_request",
        )
    with writing():
        _, _, body, status = get_oauthlib_core().create_token_response(request)
    return _relay(body, status)


@endpoint("POST")
def revoke(request: HttpRequest) -> HttpResponse:
    throttling.check_address_rate(request, "revoke", 50, QUARTER_HOUR)
    _read_form(request)
    with writing():
        _, _, body, status = get_oauthlib_core().create_revocation_response(request)
    return _relay(body, status)


def _read_form(request: HttpRequest) -> QueryDict:
    """Fills `request.POST`, which Django leaves empty for a chunked body."""
    try:
        form = QueryDict(read_body(request, limits.OAUTH_BODY_BYTES))
    except TooManyFieldsSent:
        raise InvalidInput("The form has too many fields.", code="invalid_request") from None
    is_form = request.content_type == "application/x-www-form-urlencoded"
    if not is_form or request.META.get("QUERY_STRING"):
        raise InvalidInput(
            "Send the fields in the body, as application/x-www-form-urlencoded.",
            code="invalid_request",
        )
    if not all(value.isprintable() for _, values in form.lists() for value in values):
        raise InvalidInput("A field holds a control character.", code="invalid_request")
    request.POST = form
    return form


def _relay(body: str, status: int) -> HttpResponse:
    answer = json.loads(body or "{}")
    if "error" in answer:
        answer.setdefault("error_description", DESCRIPTIONS.get(answer["error"], answer["error"]))
    return JsonResponse(answer, status=status)


def _error(code: str, description: str, status: int) -> HttpResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status)
