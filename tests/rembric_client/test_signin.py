"""Signing in through the browser, against a real server with OAuth on."""

import html
import re
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from rembric_client import commands, config, server
from rembric_client.errors import Trouble
from tests.server import Server, free_port

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def public():
    port = free_port()
    with Server(port=port, REMBRIC_PUBLIC_URL=f"http://127.0.0.1:{port}") as running:
        yield running


@pytest.fixture(autouse=True)
def _short_wait(monkeypatch):
    monkeypatch.setattr("rembric_client.setup.signin.PATIENCE", 60)


def browser(public, decision):
    opener = build_opener(HTTPCookieProcessor(), ProxyHandler({}))

    def submit(page, **fields):
        inputs = r'<input type="(\w+)" name="(\w+)"(?: value="([^"]*)")?( checked)?'
        form = [
            (name, html.unescape(value or "on"))
            for kind, name, value, checked in re.findall(inputs, page.read().decode())
            if kind == "hidden" or checked
        ]
        return opener.open(page.url, urlencode([*form, *fields.items()]).encode())

    return lambda url: submit(submit(opener.open(url), token=public.admin_token), decision=decision)


def connection():
    return server.for_host(config.load(), "codex")


def expire():
    with config.Editing() as stored:
        stored["hosts"]["codex"]["connection"]["expiresAt"] = 0


def test_a_sign_in_is_renewed_and_ends_at_disconnect(here, public, monkeypatch):
    monkeypatch.setattr("webbrowser.open", browser(public, "approve"))

    assert commands.run("connect", ["codex", "--yes", "--server", public.url]) == 0

    tokens = {connection().record["token"]}
    for seconds in (30, 9.9):  # With little time, as in a hook, another process renews it.
        expire()
        assert connection().get("/healthz", seconds)["ok"]
        tokens.add(connection().record["token"])
    assert len(tokens) == 3
    last = connection()
    assert commands.run("disconnect", ["codex"]) == 0
    with pytest.raises(Trouble, match="refused the token"):
        last.get("/healthz")


def test_a_declined_sign_in_connects_nothing(here, public, monkeypatch, capsys):
    monkeypatch.setattr("webbrowser.open", browser(public, "deny"))

    assert commands.run("connect", ["codex", "--yes", "--server", public.url]) == 1

    assert "declined" in capsys.readouterr().err
    assert config.load()["hosts"] == {}
