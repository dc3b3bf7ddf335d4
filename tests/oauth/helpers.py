import base64
import hashlib
import html
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import pytest
from django.test import Client, RequestFactory

from memories.errors import Refusal
from oauth import bearer
from tests.server import PATIENCE

PASSWORD = "correct horse battery"
PUBLIC_URL = "https://memory.example.com"
CALLBACK = "https://app.example.com/callback"
VERIFIER = "a-verifier-of-at-least-forty-three-characters"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]


def authenticate(secret, **meta):
    request = RequestFactory().post("/mcp", HTTP_AUTHORIZATION=f"Bearer {secret}", **meta)
    return bearer.authenticate(request)


def refusal_code(secret, **meta):
    with pytest.raises(Refusal) as refused:
        authenticate(secret, **meta)
    return refused.value.code


def reach(secret):
    return {project.slug for project in authenticate(secret).projects()}


def query_of(response):
    assert response.status_code == 302, response.content
    return dict(parse_qsl(urlsplit(response["Location"]).query))


def register(**metadata):
    metadata = {"redirect_uris": [CALLBACK], "client_name": "Notes"} | metadata
    return Client().post("/register", metadata, content_type="application/json")


def post_form(path, **fields):
    body = urlencode(without_none(fields))
    return Client(enforce_csrf_checks=True).post(path, body, "application/x-www-form-urlencoded")


def without_none(fields):
    return {name: value for name, value in fields.items() if value is not None}


class App:
    """An OAuth client, and the browser of the person who connects it. None omits a field."""

    def __init__(self, redirect_uri=CALLBACK, **metadata):
        self.id = register(redirect_uris=[redirect_uri], **metadata).json()["client_id"]
        self.redirect_uri = redirect_uri
        self.browser = Client(headers={"Accept": "text/html"})

    def authorize(self, **fields):
        usual = {
            "client_id": self.id,
            "redirect_uri": self.redirect_uri,
            "response_type": "code",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "scope": "mcp read",
            "state": "a state & more",
            "resource": f"{PUBLIC_URL}/mcp/app",
        }
        return self.browser.get("/authorize", without_none(usual | fields))

    def consent_page(self, **fields):
        return self.browser.get(self.authorize(**fields)["Location"])

    def decide(self, form=None, **fields):
        usual = {"areq": query_of(self.authorize(**fields))["areq"], "decision": "approve"}
        return self.browser.post("/dashboard/oauth/consent", usual | (form or {}))

    def code(self, form=None, **fields):
        return query_of(self.decide(form, **fields))["code"]

    def exchange(self, code, **fields):
        usual = {
            "grant_type": "authorization_code",
            "client_id": self.id,
            "code": code,
            "code_verifier": VERIFIER,
            "redirect_uri": self.redirect_uri,
        }
        return post_form("/token", **usual | fields)

    def connect(self, form=None, **fields):
        response = self.exchange(self.code(form, **fields))
        assert response.status_code == 200, response.content
        return response.json()

    def refresh(self, pair, **fields):
        usual = {"grant_type": "refresh_token", "client_id": self.id}
        return post_form("/token", refresh_token=pair["refresh_token"], **usual | fields)

    def revoke(self, secret):
        return post_form("/revoke", client_id=self.id, token=secret)


def consent_over_http(server, url, **choices):
    """Plays the person at a real server, from the authorization address to the client's page."""
    with httpx2.Client(follow_redirects=True, timeout=PATIENCE, trust_env=False) as browser:
        page = browser.get(url)
        for form in ({"token": server.admin_token}, {"decision": "approve"} | choices):
            hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
            fields = {name: html.unescape(value) for name, value in hidden}
            page = browser.post(page.url.copy_with(query=None), data=fields | form)
        assert page.url.port != server.port, page.text
