import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from django.core.exceptions import ImproperlyConfigured

from memories.access import Role
from memories.errors import Conflict, Forbidden
from oauth import identities, invitations, people
from oauth.models import Person
from rembric.single_sign_on import check_provider, read_groups
from tests.oauth.helpers import CHALLENGE, PASSWORD
from tests.server import Server, free_port
from tests.tools import tool

MEMBER = {"sub": "1", "email": "Member@example.com", "email_verified": True}


@pytest.fixture
def provider(settings, project, other_project):
    """Only the settings: these tests begin with claims that have been checked."""
    settings.OIDC_ISSUER, settings.OIDC_DOMAINS = "https://provider.invalid", ["example.com"]


def rights(**claims):
    person = identities.person_for(MEMBER | claims)
    return person.role, sorted(project.slug for project in person.as_actor().projects())


def test_only_a_verified_address_of_an_allowed_domain_gets_in(provider):
    for claims in (
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
        {"email": None},
        {"email": "example.com"},
        {"email": "member@notexample.com"},
        {"email": "member@example.com@example.org"},
    ):
        with pytest.raises(Forbidden):
            rights(**claims)
    assert rights() == rights(email="renamed@example.com") == ("viewer", [])
    assert Person.objects.get().username == "member@example.com"


def test_an_account_is_linked_only_as_told_and_once_verified(provider, settings, operator, curator):
    settings.OIDC_DOMAINS = ["*"]
    people.create_person(operator, "member@example.com", role=Role.CURATOR, projects=None)
    with pytest.raises(Conflict, match="rembric user link"):
        rights()
    identities.await_identity(operator, curator, "member@EXAMPLE.com")
    assert identities.person_for(MEMBER | {"sub": "2", "email_verified": False}) != curator
    assert identities.person_for(MEMBER) == curator
    with pytest.raises(Conflict):
        rights(sub="3")

    people.deactivate_person(operator, curator)
    with pytest.raises(Forbidden, match="deactivated"):
        rights()


def test_rights_follow_the_groups_at_each_sign_in(provider, settings, administrator, operator):
    people.set_password(operator, administrator, PASSWORD)
    groups = ["all=viewer:*", "web=curator:app+gone", "api=curator:other", "ops=administrator"]
    settings.OIDC_GROUPS, settings.OIDC_DEFAULT_RIGHTS = read_groups("GROUPS", groups), None
    with pytest.raises(Forbidden):
        rights(groups=["sales"])
    assert rights(groups=["all"]) == ("viewer", ["app", "default", "other"])
    assert rights(groups=["web", "ops"])[0] == "administrator"
    assert rights(groups=["web", "api"]) == ("curator", ["app", "other"])
    assert rights(groups=["all", "web"]) == rights(groups="web") == ("curator", ["app"])
    with pytest.raises(Forbidden):
        rights(groups=[])
    assert not people.get_person("member@example.com").as_actor().projects()


def test_without_passwords_none_signs_in(client, provider, settings, operator, curator):
    link = invitations.offer_reset(operator, curator)
    settings.PASSWORDS = False
    page = client.post("/dashboard/login", {"username": "curator", "password": PASSWORD})
    assert "Passwords are off" in page.text
    assert 'name="password"' not in page.text
    assert client.get(link.at("http://testserver")).status_code == 404


def test_its_routes_let_nobody_in_unasked(client, settings, default_project):
    for path in ("sso", "sso/callback"):
        assert client.get(f"/dashboard/login/{path}").status_code == 404
    settings.OIDC_ISSUER = "https://provider.invalid"
    assert "has expired" in client.get("/dashboard/login/sso/callback?state=a&code=b").text
    assert not client.session.keys()


def test_a_bad_setting_is_named():
    for entry in ("ops", "ops=owner", "=viewer", "web=curator:"):
        with pytest.raises(ImproperlyConfigured, match="GROUPS"):
            read_groups("GROUPS", [entry])
    for issuer in ("", "http://provider.invalid", "http://localhost.invalid"):
        with pytest.raises(ImproperlyConfigured, match="REMBRIC_OIDC_ISSUER"):
            check_provider(issuer, passwords=False)
    with pytest.raises(ImproperlyConfigured, match="DOMAINS"):
        check_provider("https://provider.invalid", passwords=True, DOMAINS=[])


@pytest.fixture
def team_server():
    """A real server without passwords, and its real provider."""
    port, provider_port = free_port(), free_port()
    accounts = {
        "member": {"email": "member@example.com", "email_verified": True, "groups": ["web"]},
        "unverified": {"email": "member@example.com", "email_verified": False},
    }
    command = [
        tool("recent-node/env/bin/node"),
        Path(__file__).with_name("provider.mjs"),
        tool("oidc-provider/node_modules"),
        str(provider_port),
        f"http://127.0.0.1:{port}/dashboard/login/sso/callback",
        json.dumps(accounts),
    ]
    settings = {
        "REMBRIC_PUBLIC_URL": f"http://127.0.0.1:{port}",
        "REMBRIC_OIDC_ISSUER": f"http://127.0.0.1:{provider_port}",
        "REMBRIC_OIDC_CLIENT_ID": "rembric",
        "REMBRIC_OIDC_CLIENT_SECRET": "secret",
        "REMBRIC_OIDC_DOMAINS": "example.com",
        "REMBRIC_OIDC_GROUPS": "web=curator:default",
        "REMBRIC_PASSWORDS": "false",
    }
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as node:
        try:
            assert "ready\n" in node.stdout
            with Server(port=port, **settings) as server:
                yield server
        finally:
            node.terminate()


@pytest.mark.full
def test_a_popup_signs_in_at_a_real_provider_and_consents(page, team_server):
    from playwright.sync_api import expect

    def sign_in_as(tab, account):
        tab.get_by_role("link", name="Sign in with single sign-on").click()
        tab.get_by_label("Account").fill(account)
        tab.keyboard.press("Enter")

    for account, words in [("nobody", "did not sign you in"), ("unverified", "no verified email")]:
        page.goto(f"{team_server.url}/dashboard/")
        sign_in_as(page, account)
        expect(page.get_by_role("alert")).to_contain_text(words)
        page.context.clear_cookies()

    # A client's page, on another origin than Rembric's.
    callback = f"{team_server.env['REMBRIC_OIDC_ISSUER']}/app"
    page.goto(callback)
    registered = page.request.post(
        f"{team_server.url}/register", data={"redirect_uris": [callback]}
    )
    asked = {
        "client_id": registered.json()["client_id"],
        "response_type": "code",
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
        "scope": "mcp",
    }
    with page.expect_popup() as opened:
        page.evaluate("url => { open(url) }", f"{team_server.url}/authorize?{urlencode(asked)}")
    popup = opened.value
    sign_in_as(popup, "member")
    expect(popup.get_by_label("Read and write memories")).to_be_checked()
    popup.get_by_role("button", name="Authorize").click()
    popup.wait_for_url(re.compile(f"^{callback}.code="))
    assert popup.evaluate("opener !== null")
    challenge = page.evaluate(
        """async url => {
            const headers = {"Authorization": "Bearer wrong", "Content-Type": "application/json"};
            return (await fetch(url, {method: "POST", headers})).headers.get("WWW-Authenticate");
        }""",
        f"{team_server.url}/mcp",
    )
    assert 'scope="mcp read"' in challenge

    page.goto(f"{team_server.url}/dashboard/machines")
    expect(page.get_by_text("OAuth", exact=True)).to_be_visible()
    team_server.run("user", "deactivate", "member@example.com")
    page.reload()
    page.get_by_role("link", name="Sign in with single sign-on").click()
    expect(page.get_by_role("alert")).to_contain_text("deactivated")
