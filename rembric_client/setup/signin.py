"""Signs in through the browser: OAuth with PKCE, a registration of its own and a loopback reply."""

from __future__ import annotations

import base64
import hashlib
import platform
import secrets
import sys
import threading
import time
import webbrowser
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_text, parse_object
from rembric_client.server import Connection, post_form, request_token
from rembric_client.setup import terminal

PATIENCE = 300

_NEEDED = ("authorization_endpoint", "token_endpoint", "registration_endpoint")


def discover(connection: Connection) -> Json:
    """The server's OAuth metadata, or nothing while OAuth is off."""
    response = connection.send("GET", "/.well-known/oauth-authorization-server")
    metadata = parse_object(response.body) if response.status == 200 else {}
    return metadata if all(as_text(metadata.get(name)) for name in _NEEDED) else {}


def sign_in(host: str, located: Json, endpoints: Json) -> Json:
    def path_of(name: str) -> str:
        """Codes and tokens go only to the address that the user named."""
        path = urlsplit(as_text(endpoints.get(f"{name}_endpoint"))).path
        return path.removeprefix(urlsplit(located["url"]).path)

    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    with _Listener(state) as listener:
        redirect = f"http://127.0.0.1:{listener.server_port}/callback"
        registration = {
            "client_name": f"Rembric client for {host} on {platform.node()[:40]}",
            "redirect_uris": [redirect],
            "token_endpoint_auth_method": "none",
        }
        client = Connection(host, located).post(path_of("registration"), registration)["client_id"]
        query = {
            "response_type": "code",
            "client_id": client,
            "redirect_uri": redirect,
            "scope": "mcp",
            "projects": "all",
            "state": state,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        code = listener.code_from(f"{endpoints['authorization_endpoint']}?{urlencode(query)}")
    paths = {"tokenPath": path_of("token"), "revokePath": path_of("revocation")}
    record = {**located, **paths, "clientId": client}
    form = {"code": code, "code_verifier": verifier, "redirect_uri": redirect}
    return record | request_token(record, {"grant_type": "authorization_code", **form})


def sign_out(record: Json) -> None:
    post_form(record, record["revokePath"], {"token": record["refreshToken"]})


class _Listener(HTTPServer):
    timeout = 0.2

    def __init__(self, state: str) -> None:
        super().__init__(("127.0.0.1", 0), _Callback)
        self.state = state
        self.answer: dict[str, str] = {}

    def code_from(self, url: str) -> str:
        if urlsplit(url).scheme not in ("http", "https"):
            raise Trouble("The server's sign-in page is not a web address.")
        print(f"Sign in with your browser:\n\n  {terminal.printable(url)}\n", flush=True)
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        if terminal.is_interactive():
            print("If the browser is on another machine, paste the address that it ends at.")
        deadline = time.monotonic() + PATIENCE
        while not self.answer and time.monotonic() < deadline:
            self.handle_request()
            self.take(_typed_line())
        if "code" not in self.answer:
            cause = "The sign-in was declined." if self.answer else "Nobody signed in."
            raise Trouble(cause, fix="To use a token instead, add --no-browser.")
        return self.answer["code"]

    def take(self, url: str) -> bool:
        fields = dict(parse_qsl(url.strip().partition("?")[2]))
        if fields.get("state") == self.state:
            self.answer = fields
        return self.answer is fields


class _Callback(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 2  # Browsers open connections that they never use.

    def do_GET(self) -> None:
        is_ours = self.server.take(self.path)
        self.send_response(200 if is_ours else 404)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"Close this tab, and go back to the terminal." if is_ours else b"")

    def log_message(self, format: str, *args: Any) -> None:
        """The request line holds the code."""


def _typed_line() -> str:
    if sys.platform == "win32" or not terminal.is_interactive():
        return ""
    import select

    return sys.stdin.readline() if select.select([sys.stdin], [], [], 0)[0] else ""
