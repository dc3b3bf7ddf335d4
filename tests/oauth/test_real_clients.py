import functools
import http.server
import threading
from urllib.parse import urlencode

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import AuthorizationFailedError, BrowserAuth

from tests.oauth.helpers import CHALLENGE, VERIFIER, consent_over_http
from tests.server import PATIENCE

pytestmark = pytest.mark.full


class Person:
    """Answers each browser window that the SDK opens."""

    def __init__(self, server, **choices):
        self.consent = functools.partial(consent_over_http, server, **choices)
        self.windows = 0

    async def open_url(self, url):
        self.windows += 1
        threading.Thread(target=self.consent, args=[url], daemon=True).start()


def call(method, url, **options):
    return httpx2.request(method, url, timeout=PATIENCE, trust_env=False, **options)


def health(server, access_token):
    headers = {"Authorization": f"Bearer {access_token}"}
    return call("GET", f"{server.url}/healthz", headers=headers).status_code


async def use(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdk_goes_from_a_401_to_revocation(oauth_server, mode):
    url, person = f"{oauth_server.url}/mcp/shop", Person(oauth_server)
    auth = BrowserAuth("Notes", open_url=person.open_url)

    async def scenario():
        async with Client(url, auth=auth, mode=mode) as client:
            assert (await use(client, "memory.session_start"))["sessionId"]
            fact = {"type": "project", "title": f"Mode {mode}", "content": f"Ships in {mode} mode."}
            saved = await use(client, "memory.save", **fact)
            first = await auth.for_server(url).get_tokens()
            second = await auth.for_server(url).refresh()
            assert saved["id"] in str(await use(client, "memory.search", query=mode))
        assert health(oauth_server, first.access_token) == 401
        assert health(oauth_server, second.access_token) == 200
        await auth.for_server(url).delete_tokens()
        assert health(oauth_server, second.access_token) == 401

    anyio.run(scenario)
    assert person.windows == 1


def test_project_use_stays_within_what_was_ticked(oauth_server):
    auth = BrowserAuth("Notes", open_url=Person(oauth_server, projects="default").open_url)

    async def scenario():
        async with Client(f"{oauth_server.url}/mcp", auth=auth) as client:
            assert (await client.call_tool("project.use", {"slug": "shop"})).is_error
            assert not (await client.call_tool("project.use", {"slug": "default"})).is_error

    anyio.run(scenario)


def test_the_sdk_reports_a_denial_as_a_denial(oauth_server):
    auth = BrowserAuth("Notes", open_url=Person(oauth_server, decision="deny").open_url)
    with pytest.raises(AuthorizationFailedError, match="access_denied"):
        anyio.run(auth.for_server(f"{oauth_server.url}/mcp/shop").authorize)


@pytest.fixture
def callback():
    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"Connected.")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}/callback"
        listener.shutdown()


def test_a_browser_signs_in_consents_and_returns_to_loopback(oauth_server, page, callback):
    metadata = {"client_name": "Notes", "redirect_uris": ["http://127.0.0.1/callback"]}
    registered = call("POST", f"{oauth_server.url}/register", json=metadata).json()
    client = {"client_id": registered["client_id"], "redirect_uri": callback}
    asked = {"response_type": "code", "code_challenge_method": "S256", "code_challenge": CHALLENGE}

    page.goto(f"{oauth_server.url}/authorize?{urlencode(client | asked | {'scope': 'mcp'})}")
    page.fill("[name=token]", oauth_server.admin_token)
    page.press("[name=token]", "Enter")
    page.get_by_role("link", name="Use another account").click()
    page.fill("[name=token]", oauth_server.admin_token)
    page.press("[name=token]", "Enter")
    page.get_by_label("shop").check()
    page.get_by_role("button", name="Authorize").click()
    page.wait_for_url(f"{callback}?*")

    proof = {"code": httpx2.URL(page.url).params["code"], "code_verifier": VERIFIER}
    form = urlencode(client | proof | {"grant_type": "authorization_code"})
    chunked = {
        "content": iter([form.encode()]),
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    }
    pair = call("POST", f"{oauth_server.url}/token", **chunked).json()
    assert health(oauth_server, pair["access_token"]) == 200
