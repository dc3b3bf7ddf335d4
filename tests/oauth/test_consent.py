import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from memories import projects
from memories.access import Role
from oauth import people
from oauth.models import Grant
from oauth.protocol import authorization
from tests.oauth.helpers import CALLBACK, PUBLIC_URL, App, authenticate, query_of, reach

WHOLE_SERVER = f"{PUBLIC_URL}/mcp"


def boxes(page):
    found = re.findall(r'name="projects" value="([^"]+)"( checked)?', page.text)
    return {slug: bool(checked) for slug, checked in found}


def test_the_page_shows_the_client_its_host_the_access_and_the_project(app):
    page = app.consent_page()
    for shown in ("Notes", ">app.example.com<", "Read and write", "<strong>app</strong>"):
        assert shown in page.text
    assert page["X-Frame-Options"] == "DENY"
    assert "Read and write" not in app.consent_page(scope="read").text


def test_a_clients_name_stays_text(app):
    marked_up = App(client_name="<img src=x>")
    marked_up.browser = app.browser
    page = marked_up.consent_page().text
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x" not in page


def test_signing_in_leads_back_to_the_request_even_a_long_one(app, admin_token):
    app.browser.logout()
    consent = query_of(app.consent_page(state="s" * 3000))["next"]
    form = {"token": admin_token.secret, "next": consent}
    assert "Authorize" in app.browser.post("/dashboard/login", form, follow=True).text


def test_approval_and_denial_carry_the_state_and_the_issuer(app):
    both = {"state": "a state & more", "iss": f"{PUBLIC_URL}/"}
    denied = app.decide({"decision": "deny"})
    assert denied["Location"].startswith(f"{CALLBACK}?")
    assert query_of(denied).items() >= (both | {"error": "access_denied"}).items()
    assert not Grant.objects.exists()
    approved = query_of(app.decide())
    assert approved.pop("code")
    assert approved == both


def test_a_faulty_request_goes_back_before_consent_with_the_issuer(app):
    for fields, error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example.com/mcp"}, "invalid_target"),
        ({"resource": f"{PUBLIC_URL}.example.org/mcp"}, "invalid_target"),
        ({"resource": f"{PUBLIC_URL}/mcp/app/more"}, "invalid_target"),
        ({"resource": f"{PUBLIC_URL}/admin"}, "invalid_target"),
    ]:
        answer = query_of(app.authorize(**fields))
        assert (answer["error"], answer["iss"]) == (error, f"{PUBLIC_URL}/"), fields
        assert answer["state"] == "a state & more"


def test_a_doubtful_client_or_address_is_never_redirected_to(app):
    for fields in [
        {"client_id": "unknown"},
        {"client_id": None},
        {"client_id": "\0"},
        {"redirect_uri": "https://other.example.com/callback"},
        {"redirect_uri": "https://app.example.com:99999/callback"},
        {"redirect_uri": f"{CALLBACK}/more"},
        {"redirect_uri": [CALLBACK, "https://other.example.com/"]},
        {"state": "s" * 10_000},
    ]:
        response = app.authorize(**fields)
        assert response.status_code == 400, fields
        assert "The app cannot connect" in response.text
    assert Client().get("/authorize").json()["error"] == "invalid_client"


@pytest.mark.parametrize(
    ("registered", "used"),
    [
        ("http://127.0.0.1/callback", "http://127.0.0.1:50123/callback"),
        ("http://localhost:1/callback", "http://localhost:50123/callback"),
        ("http://[::1]:1/callback", "http://[::1]:50123/callback"),
        ("cursor://anysphere.cursor-mcp/oauth", "cursor://anysphere.cursor-mcp/oauth"),
    ],
)
def test_a_desktop_app_connects_on_any_port_or_its_own_scheme(app, registered, used):
    desktop = App(registered)
    desktop.browser, desktop.redirect_uri = app.browser, used
    assert "a program on this computer" in desktop.consent_page().text
    assert desktop.decide()["Location"].startswith(f"{used}?code=")
    assert reach(desktop.connect()["access_token"]) == {"app"}


def test_only_a_local_program_may_suggest_every_project(app):
    local, ticked = App("http://127.0.0.1/callback"), 'name="all_projects" checked'
    local.browser = app.browser
    assert ticked in local.consent_page(resource=None, projects="all").text
    assert ticked not in local.consent_page(resource=None).text
    assert ticked not in app.consent_page(resource=None, projects="all").text


def test_consent_is_never_skipped(app):
    app.connect()
    for fields in ({"approval_prompt": "auto"}, {"prompt": "none"}):
        assert "Authorize" in app.consent_page(**fields).text
    assert Grant.objects.count() == 1


def test_approval_needs_a_csrf_token_and_a_fresh_signed_request(app, administrator, monkeypatch):
    form = {"areq": query_of(app.authorize())["areq"], "decision": "approve"}
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(administrator)
    assert strict.post("/dashboard/oauth/consent", form).status_code == 403
    assert app.browser.get("/dashboard/oauth/consent", form).status_code == 200
    assert app.decide({"areq": "x" + form["areq"]}).status_code == 400
    monkeypatch.setattr(authorization, "LIFETIME", timedelta(seconds=-1))
    assert "has expired" in app.decide().text
    assert not Grant.objects.exists()


def test_a_grant_on_a_project_reaches_that_project_only(app, administrator):
    private = people.private_project(administrator)
    widened = {"projects": ["other"], "all_projects": "on", "private": "on"}
    for resource in ("/mcp/app", "/mcp/app/", "/mcp/app?names=underscore", ":443/mcp/app"):
        secret = app.connect(widened, resource=PUBLIC_URL + resource)["access_token"]
        assert reach(secret) == {"app"}
        assert not authenticate(secret).can_read(private)


@pytest.mark.parametrize("resource", [None, PUBLIC_URL, f"{PUBLIC_URL}/", WHOLE_SERVER])
def test_a_grant_on_the_whole_server_reaches_what_was_ticked(app, resource):
    page = app.consent_page(resource=resource)
    assert boxes(page) == {"app": False, "default": True, "other": False}
    assert "Tick at least one project" in app.decide(resource=resource).text
    pair = app.connect({"projects": ["default", "other"]}, resource=resource)
    assert reach(pair["access_token"]) == {"default", "other"}


def test_a_grant_of_everything_follows_new_projects_but_is_no_admin(app, administrator, operator):
    private = people.private_project(administrator)
    pair = app.connect({"all_projects": "on", "private": "on"}, resource=WHOLE_SERVER)
    projects.create_project(operator, "new")
    assert reach(pair["access_token"]) == {"app", "default", "other", "new", private.slug}
    assert not authenticate(pair["access_token"]).has_admin_scope


def test_a_grant_never_reaches_more_than_its_person(app, curator, operator):
    app.browser.force_login(curator)
    assert boxes(app.consent_page(resource=WHOLE_SERVER)) == {"app": True}
    for form in ({"projects": ["app", "other"]}, {"all_projects": "on"}):
        assert reach(app.connect(form, resource=WHOLE_SERVER)["access_token"]) == {"app"}

    earlier = app.connect()
    people.change_person(operator, curator, role=Role.VIEWER)
    later = app.connect({"access": "write"})
    assert later["scope"] == "read"
    assert not any(authenticate(pair["access_token"]).writes for pair in (earlier, later))


@pytest.mark.parametrize("slug", ["other", "missing"])
def test_a_foreign_project_looks_like_a_missing_one(app, curator, slug):
    app.browser.force_login(curator)
    resource = f"{PUBLIC_URL}/mcp/{slug}"
    assert "Authorize" not in app.consent_page(resource=resource).text
    assert query_of(app.decide(resource=resource))["error"] == "invalid_target"
    assert not Grant.objects.exists()


def test_writing_needs_both_the_client_and_the_person_to_want_it(app):
    for scope, access, granted in [
        ("mcp read", "write", "mcp read"),
        ("offline_access mcp", "write", "mcp"),
        ("mcp read", "read", "read"),
        ("read", "write", "read"),
        ("openid", "write", "read"),
        (None, "write", "read"),
    ]:
        pair = app.connect({"access": access}, scope=scope)
        assert pair["scope"] == granted
        assert authenticate(pair["access_token"]).writes == ("mcp" in granted)


@given(st.sampled_from(authorization.FIELDS), st.text() | st.text().map(f"{CALLBACK}{{}}".format))
def test_any_field_gets_an_answer_that_leads_nowhere_else(app, name, value):
    cache.clear()
    response = app.authorize(**{name: value})
    known = (f"{CALLBACK}?", "/dashboard/oauth/consent?")
    assert response.status_code == 400 or response["Location"].startswith(known)
