"""Signing in through an OpenID Connect provider. Authlib speaks the protocol."""

import logging
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from requests import RequestException

from memories.errors import Refusal, Unauthenticated
from oauth import identities, sign_in, throttling
from oauth.views.accounts import destination, login_page
from oauth.views.endpoints import QUARTER_HOUR

if TYPE_CHECKING:
    from authlib.integrations.django_client import DjangoOAuth2App

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    provider, callback = _provider(), settings.PUBLIC_URL + reverse("sso_callback")
    try:
        throttling.check_address_rate(request, "single-sign-on", 300, QUARTER_HOUR)
        asked = provider.create_authorization_url(callback)
    except Refusal as refusal:
        return login_page(request, refusal)
    except RequestException as error:
        return login_page(request, _failed(error))
    provider.save_authorize_data(request, redirect_uri=callback, then=destination(request), **asked)
    return HttpResponseRedirect(asked["url"])


@require_GET
@never_cache
def finish(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    started = provider.framework.get_state_data(request.session, request.GET.get("state"))
    if not started:
        if request.user.is_authenticated:  # In another tab, which began a new session.
            return HttpResponseRedirect(settings.LOGIN_REDIRECT_URL)
        return login_page(request, Unauthenticated("That sign-in has expired. Try again."))
    try:
        person = identities.person_for(_claims(provider, request))
    except Refusal as refusal:
        sign_in.note_failure(request)
        return login_page(request, refusal, started["then"])
    sign_in.admit(request, person, "single sign-on")
    return HttpResponseRedirect(started["then"])


def _provider() -> "DjangoOAuth2App":
    if not settings.OIDC_ISSUER:
        raise Http404
    # Imported here, so that only a server that uses it pays for loading it.
    from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App

    return DjangoOAuth2App(
        DjangoIntegration("provider"),
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
        client_kwargs={
            "scope": f"openid {settings.OIDC_SCOPES}",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


def _claims(provider: "DjangoOAuth2App", request: HttpRequest) -> dict[str, Any]:
    from authlib.common.errors import AuthlibBaseError

    try:
        token = provider.authorize_access_token(request)
        if not token.get("userinfo"):
            raise _failed("It sent no ID token.")
        claims = dict(token["userinfo"])
        wanted = {"email", settings.OIDC_GROUPS_CLAIM} if settings.OIDC_GROUPS else {"email"}
        if wanted <= set(claims) or "userinfo_endpoint" not in provider.server_metadata:
            return claims
        more = dict(provider.userinfo(token=token))
    except (AuthlibBaseError, RequestException) as error:
        raise _failed(error) from None
    # An address and its verification must come from the same answer.
    source = claims if "email" in claims else more
    return more | claims | {name: source.get(name) for name in ("email", "email_verified")}


def _failed(cause: object) -> Refusal:
    logger.warning("Single sign-on failed: %r", cause)
    return Unauthenticated("The provider did not sign you in. The server's log says why.")
