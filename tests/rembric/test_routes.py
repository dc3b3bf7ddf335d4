"""Walks the URL configuration, so that no route can be added without a check of its caller."""

import itertools
import json
import re
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.http import HttpResponse
from django.test import Client
from django.urls import Resolver404, URLResolver, get_resolver, path, resolve
from django.utils.regex_helper import normalize

from sessions_app.api.errors import no_such_route
from sessions_app.lifecycle import start_session
from tests.api import SESSION_ID, Caller

PUBLIC = re.compile(
    r"/dashboard/(login|logout|join|login/sso(/callback)?)"
    r"|/(authorize|register|token|revoke)|/\.well-known/oauth-.*"
    r"|/livez|/readyz|/client/(install\.py|rembric-client\.zip)"
)
# They name no project, so any valid token may call them. Their own tests cover what it learns.
FOR_ANY_TOKEN = re.compile(
    r"/healthz|/mcp|/api/(repositories/resolve|openapi\.json|terminal/v1/.*)"
)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
KNOWN_VALUES = {"slug": ["app"], "session_id": [SESSION_ID]}
LIKELY_VALUES = ["1", "mcp/app", "memories", "00000000-0000-4000-8000-000000000000"]
TOOL_CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "memory.search", "arguments": {"query": "x"}},
}


class Route(NamedTuple):
    path: str
    view: object


def walk(patterns, prefix=""):
    for entry in patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, regex)
        elif entry.callback is not no_such_route:
            yield from (Route(url, entry.callback) for url in examples(regex, entry.callback))


def examples(regex, view):
    """A path for each form of the pattern. It must lead to this very view."""
    found = []
    for template, names in normalize(regex):
        # A parameter that takes one of a few words names them in the pattern.
        guesses = [*LIKELY_VALUES, *re.findall(r"[a-z][\w-]+", regex)]
        for values in itertools.product(*(KNOWN_VALUES.get(name, guesses) for name in names)):
            url = "/" + template % dict(zip(names, values, strict=True))
            if view_at(url) is view:
                found.append(url)
                break
    assert found, f"Add a value that reaches {regex} to LIKELY_VALUES."
    return found


def view_at(url):
    try:
        return resolve(url).func
    except Resolver404:
        return None


def verdict(client, method, url):
    """`refused`, `no such method`, or else the status that let the caller through."""
    response = client.generic(method, url, json.dumps(TOOL_CALL), "application/json")
    for _ in range(3):
        if response.status_code not in (301, 302):
            break
        target = urlsplit(response["Location"]).path
        if target == settings.LOGIN_URL:
            return "refused"
        response = client.get(target)
    is_json = response.get("Content-Type", "").startswith("application/json")
    body = response.json() if is_json else {}
    if response.status_code in (401, 403) or is_refused_tool_call(body):
        return "refused"
    if response.status_code == 405 or (response.status_code == 404 and "path" in body):
        return "no such method"
    return response.status_code


def is_refused_tool_call(body):
    result = body.get("result", {})
    return result.get("isError") and '"code":"forbidden"' in result["content"][0]["text"]


def open_routes(client, *exempt, spared=()):
    opened = {}
    for route in walk(get_resolver().url_patterns):
        if not any(pattern.fullmatch(route.path) for pattern in exempt):
            methods = [method for method in METHODS if (method, route.path) not in spared]
            verdicts = {method: verdict(client, method, route.path) for method in methods}
            if set(verdicts.values()) - {"no such method"} != {"refused"}:
                opened[route.path] = verdicts
    return opened


@pytest.fixture(autouse=True)
def _everything_switched_on(settings, administrator, project):
    settings.PUBLIC_URL = "http://localhost"
    start_session(Caller(administrator, "owner").actor, project, session_id=SESSION_ID)


def test_every_route_refuses_a_missing_token():
    assert open_routes(Client(HTTP_HOST="localhost"), PUBLIC) == {}


def test_every_route_refuses_a_token_of_another_project(administrator, other_project):
    secret = Caller(administrator, "outsider", [other_project]).secret
    client = Client(HTTP_HOST="localhost", headers={"Authorization": f"Bearer {secret}"})
    assert verdict(client, "POST", "/api/other/sessions") == 400
    closing_its_own_connection = ("DELETE", "/mcp/app")
    assert open_routes(client, PUBLIC, FOR_ANY_TOKEN, spared=[closing_its_own_connection]) == {}


urlpatterns = [path("forgotten/<slug>/<int:number>", lambda request, **_: HttpResponse())]


@pytest.mark.urls(__name__)
def test_the_walk_finds_an_unguarded_route():
    assert list(open_routes(Client(), PUBLIC)) == ["/forgotten/app/1"]
