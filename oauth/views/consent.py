"""The part of OAuth that happens in a person's browser."""

from urllib.parse import urlencode

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from oauth2_provider.http import OAuth2ResponseRedirect
from oauth2_provider.settings import oauth2_settings

from memories.errors import InvalidInput, Refusal
from memories.models import Project
from oauth import sign_in, throttling
from oauth.models import Person
from oauth.protocol.authorization import AccessRequest, TellClient
from oauth.views.endpoints import QUARTER_HOUR, needs_oauth, refusal_response


@csrf_exempt
@needs_oauth
@require_http_methods(["GET", "POST"])
@never_cache
def authorize(request: HttpRequest) -> HttpResponse:
    """Changes nothing: it checks the request, and passes it on signed."""
    try:
        throttling.check_address_rate(request, "authorize", 100, QUARTER_HOUR)
        asked = AccessRequest.from_query(request.POST if request.method == "POST" else request.GET)
    except TellClient as fault:
        return _to_client(fault.location)
    except Refusal as refusal:
        return _dead_end(request, refusal)
    return redirect(f"{reverse('oauth_consent')}?{urlencode({'areq': asked.signed}, safe=':')}")


@needs_oauth
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def consent(request: HttpRequest) -> HttpResponse:
    person, form = sign_in.signed_in_person(request), request.POST
    signed = form.get("areq") or request.GET.get("areq", "")
    try:
        asked = AccessRequest.from_signed(signed)
    except Refusal as refusal:
        return _dead_end(request, refusal)

    reach = person.as_actor().projects().live().shared()
    offered = list(reach.filter(slug=asked.slug) if asked.slug else reach)
    error = None
    if request.method == "POST":
        if asked.slug and not offered:
            return _to_client(asked.refuse("invalid_target", "No such project is within reach."))
        if form.get("decision") != "approve":
            return _to_client(asked.refuse("access_denied", "The person declined."))
        try:
            return _to_client(_approve(asked, person, offered, form))
        except Refusal as refusal:
            error = refusal.message

    context = {
        "asked": asked,
        "areq": signed,
        "error": error,
        "may_write": "mcp" in asked.scopes and person.as_actor().writes,
        "read_only": form.get("access") == "read",
        "all_projects": "all_projects" in form if form else asked.suggests_all_projects,
        "private": not form or "private" in form,
        "projects": offered,
        "ticked": form.getlist("projects") if form else _likely(asked, offered),
    }
    return render(request, "oauth/consent.html", context)


def _likely(asked: AccessRequest, offered: list[Project]) -> list[str]:
    if asked.suggests_all_projects:
        return []
    return [project.slug for project in offered if project.is_default or len(offered) == 1]


def _approve(asked: AccessRequest, person: Person, offered: list[Project], form: QueryDict) -> str:
    projects: list[Project] | None
    if asked.slug:
        projects = offered
    elif "all_projects" in form:
        if form.getlist("projects"):
            raise InvalidInput("Tick some projects, or else all of them, but not both.")
        projects = None
    else:
        ticked = set(form.getlist("projects"))
        projects = [project for project in offered if project.slug in ticked]
        if not projects:
            raise InvalidInput("Tick at least one project.")
    return asked.approve(
        person,
        projects=projects,
        read_only=form.get("access") == "read" or not person.as_actor().writes,
        reaches_private=not asked.slug and "private" in form,
    )


def _to_client(location: str) -> HttpResponse:
    response: HttpResponse = OAuth2ResponseRedirect(
        location, oauth2_settings.ALLOWED_REDIRECT_URI_SCHEMES
    )
    return response


def _dead_end(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """For a request that gives no safe way back to the client. A browser gets it as a page."""
    response = refusal_response(refusal)
    if "text/html" in request.headers.get("Accept", ""):
        page = render(request, "oauth/cannot_connect.html", {"reason": refusal.message})
        response.content, response["Content-Type"] = page.content, page["Content-Type"]
    return response
