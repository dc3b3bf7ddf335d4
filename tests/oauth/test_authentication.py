"""What `/mcp`, `/api` and the operator's routes make of a caller."""

import re

import pytest
from django.test import Client

from memories.models import Memory
from oauth import people
from tests.agent import Agent, mint
from tests.oauth.helpers import PUBLIC_URL, App

EVERYTHING = {"all_projects": "on", "private": "on"}


def post(secret, path, **body):
    headers = {"Authorization": f"Bearer {secret}", "Host": "localhost"}
    return Client().post(path, body, content_type="application/json", headers=headers)


def test_a_401_points_at_the_metadata_of_its_project(oauth_on):
    response = post("wrong", "/mcp/app")
    document = f"{PUBLIC_URL}/.well-known/oauth-protected-resource/mcp/app"
    assert response.status_code == 401
    assert (
        response["WWW-Authenticate"] == f'Bearer resource_metadata="{document}", scope="mcp read"'
    )


def test_a_page_of_an_allowed_origin_may_call_and_read_the_challenge(oauth_on, settings):
    settings.MCP_ALLOWED_ORIGINS = [origin := "https://app.example.com"]
    allowed = Client(headers={"Host": "localhost", "Origin": origin})
    preflight, call = allowed.options("/mcp/app"), allowed.post("/mcp/app")
    assert (preflight.status_code, call.status_code) == (204, 401)
    assert preflight["Access-Control-Allow-Origin"] == call["Access-Control-Allow-Origin"] == origin
    foreign = allowed.options("/mcp/app", headers={"Origin": "https://other.example.com"})
    assert foreign.status_code == 403
    assert "Access-Control-Allow-Origin" not in foreign


def test_only_the_pages_of_consent_keep_a_popups_opener(app):
    for response in (app.authorize(), app.consent_page(), Client().get("/dashboard/login")):
        assert response["Cross-Origin-Opener-Policy"] == "unsafe-none"
    assert app.browser.get("/dashboard/tokens")["Cross-Origin-Opener-Policy"] == "same-origin"


def test_a_grant_of_one_project_needs_no_slug(app):
    secret = app.connect({"projects": "app", "private": "on"}, resource=None)["access_token"]
    Agent(secret, "/mcp").save("Deploys go out on Tuesdays.")
    assert Memory.objects.get().project.slug == "app"
    several = app.connect({"projects": ["app", "other"]}, resource=None)["access_token"]
    assert "project.use" in Agent(several, "/mcp").refusal("memory.stats")["message"]


def test_claudes_connector_alone_gets_names_without_dots(app):
    def names(client):
        asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        listed = post(client.connect()["access_token"], "/mcp/app", **asked).json()["result"]
        return [tool["name"] for tool in listed["tools"]]

    claude = App("https://claude.ai/api/mcp/auth_callback")
    claude.browser = app.browser
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names(claude))
    assert "memory.save" in names(app)


def test_a_client_owns_its_sessions_across_refreshes(app, administrator):
    pair, end = app.connect(), "/api/app/sessions/a-session/end"
    assert post(pair["access_token"], "/api/app/sessions", id="a-session").json()["created"]
    assert post(mint(administrator), end).json()["code"] == "session_not_found"
    assert post(app.refresh(pair).json()["access_token"], end).json()["endedAt"]


def test_a_grant_on_one_project_opens_no_other(app):
    secret = app.connect()["access_token"]
    assert post(secret, "/api/other/sessions", id="a-session").status_code == 403
    assert Agent(secret, "/mcp/other").refusal("memory.stats")["code"] == "forbidden"
    assert Agent(secret, "/mcp").connect().refusal("project.use", slug="other")


def test_private_preferences_go_only_to_a_client_that_was_given_them(app, administrator):
    private = people.private_project(administrator)
    Agent(mint(administrator), f"/mcp/{private.slug}").save("I prefer tabs.", type="user")
    for secret, given in [
        (app.connect(EVERYTHING, resource=None)["access_token"], True),
        (app.connect({"all_projects": "on"}, resource=None)["access_token"], False),
        (app.connect()["access_token"], False),
    ]:
        for slug in ("app", "~", private.slug):
            asked = {"moment": "prompt", "text": "Do I prefer tabs?", "briefing": True}
            response = post(secret, f"/api/{slug}/hooks/v1/recall", **asked)
            assert (response.status_code == 200) == (given or slug == "app"), response.text
            assert ("prefer tabs" in response.text) == given


def test_no_grant_calls_the_operators_route(app, admin_token):
    secret = app.connect(EVERYTHING, resource=None)["access_token"]
    assert post(secret, "/admin/consolidation/run").status_code == 403
    assert post(admin_token.secret, "/admin/consolidation/run").status_code == 200


@pytest.mark.parametrize("path", ["/mcp/app", "/api/repositories/resolve"])
def test_the_rate_limit_says_when_to_come_back(admin_token, settings, monkeypatch, path):
    monkeypatch.setattr("time.time", lambda: 1e9)
    settings.RATE_LIMIT_ENABLED, settings.RATE_LIMIT_RPS, settings.RATE_LIMIT_BURST = True, 1, 2
    *allowed, refused = (post(admin_token.secret, path) for _ in range(3))
    assert 429 not in {response.status_code for response in allowed}
    assert (refused.status_code, refused["Retry-After"]) == (429, "2")
    assert refused.json()["retryAfterSeconds"] == 2


def test_every_door_shares_one_lockout(default_project):
    paths = ("/mcp/app", "/api/app/sessions", "/healthz", "/admin/consolidation/run")
    assert {post("wrong", path).status_code for path in paths * 2} == {401}
    for _ in range(2):
        Client().post("/dashboard/login", {"token": "wrong"})
    assert {post("wrong", path).status_code for path in paths} == {429}


def test_the_pages_middleware_leaves_a_bearer_call_alone(
    administrator, admin_token, django_assert_num_queries
):
    browser = Client(headers={"Authorization": f"Bearer {admin_token.secret}"})
    browser.force_login(administrator)
    browser.get("/healthz")
    with django_assert_num_queries(1):
        response = browser.get("/healthz")
    assert response.status_code == 200
    assert not response.cookies
