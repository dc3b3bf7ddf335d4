"""The order of checks, and the bytes that shell hooks depend on."""

import json

import pytest
from django.test import Client

from memories import projects
from oauth import tokens
from sessions_app import lifecycle
from sessions_app.api import sessions
from tests.api import SESSION, Caller, refusal


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/api/app/prompts/passive"),
        ("POST", "/api/app/sessions/"),
        ("POST", "/api"),
        ("GET", "/api/app/sessions"),
        ("OPTIONS", "/api/app/sessions"),
        ("DELETE", f"{SESSION}/end"),
        ("POST", "/api/app/debug/counters"),
    ],
)
def test_a_wrong_path_or_method_is_a_404_before_any_token_is_read(method, path):
    response = Client(enforce_csrf_checks=True).generic(method, path)
    assert refusal(response) == (404, "not_found")
    assert response.json()["path"] == path


def test_each_check_answers_before_the_next(
    plugin, root, session, administrator, operator, other_project, settings
):
    settings.MAX_BODY_BYTES = 1024
    reader = Caller(administrator, "reader", read_only=True)
    revoked = Caller(administrator, "revoked")
    tokens.revoke_token(operator, revoked.token)
    projects.archive_project(operator, other_project)
    plugin.ok("/api/app/sessions", {"id": "deleted-0001"})
    lifecycle.delete_session(operator, plugin.token.principal.sessions.get(id="deleted-0001"))

    def answer(header, slug="nowhere", session_id="missing-0001", body=b"x" * 2000):
        headers = {} if header is None else {"Authorization": header}
        path = f"/api/{slug}/sessions/{session_id}/summary"
        return refusal(Client().generic("POST", path, body, headers=headers))

    assert answer(None) == (401, "missing_token")
    assert answer("Basic abc") == (401, "malformed_authorization")
    assert answer("Bearer nonsense") == (401, "token_invalid")
    assert answer(f"Bearer {revoked.secret}") == (401, "token_revoked")
    assert answer(f"bearer {reader.secret}", "other") == (403, "project_archived")
    assert answer(f"Bearer {reader.secret}") == (404, "project_not_found")
    assert answer(f"Bearer {reader.secret}", "app") == (403, "forbidden")
    assert answer(f"Bearer {root.secret}", "app", session.id) == (404, "session_not_found")
    mine = f"Bearer {plugin.secret}"
    assert answer(mine, "app") == (404, "session_not_found")
    assert answer(mine, "app", "deleted-0001") == (409, "session_deleted")
    assert answer(mine, "app", session.id) == (413, "payload_too_large")
    assert answer(mine, "app", session.id, b"{}") == (400, "invalid_input")


def test_a_limited_token_cannot_tell_a_foreign_project_from_none(plugin, root, other_project):
    for slug in ("other", "nowhere"):
        assert refusal(plugin.post(f"/api/{slug}/sessions")) == (403, "forbidden")
    assert root.post("/api/nowhere/sessions").json()["slug"] == "nowhere"


def test_failed_attempts_lock_an_address_out(default_project):
    guesser = Client(headers={"Authorization": "Bearer a-wrong-guess"})
    responses = [guesser.post("/api/app/sessions") for _ in range(11)]
    assert responses[9].status_code == 401
    assert responses[9]["WWW-Authenticate"].startswith("Bearer")
    assert refusal(responses[10]) == (429, "rate_limited")
    assert 0 < int(responses[10]["Retry-After"]) <= 60


def test_the_rate_limit_spares_session_routes(plugin, session, settings, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0)
    settings.RATE_LIMIT_ENABLED, settings.RATE_LIMIT_BURST, settings.RATE_LIMIT_RPS = True, 2, 1
    body = {"fingerprint": None, "remotes": []}
    *allowed, refused = (plugin.post("/api/repositories/resolve", body) for _ in range(3))
    assert [response.status_code for response in allowed] == [200, 200]
    assert refusal(refused) == (429, "rate_limited")
    assert refused.json()["retryAfterSeconds"] == int(refused["Retry-After"])
    plugin.ok(f"{SESSION}/end")


def test_a_failure_shows_only_an_id_that_the_log_has(plugin, session, monkeypatch, caplog):
    def fail(*args, **kwargs):
        raise RuntimeError("a private detail")

    monkeypatch.setattr(sessions, "write_summary", fail)
    response = plugin.post(f"{SESSION}/end")
    assert refusal(response) == (500, "internal_error")
    assert b"a private detail" not in response.content
    assert response.json()["errorId"] in caplog.text
    assert "a private detail" in caplog.text


def test_replies_are_compact_raw_utf8_whatever_the_client_accepts(plugin, session):
    response = plugin.post(
        f"{SESSION}/summary?format=api",
        {"summary": "añadir 日本語 🙂"},
        content_type="application/x-www-form-urlencoded",
        headers={"Accept": "text/html"},
    )
    assert '"summary":"añadir 日本語 🙂","title":'.encode() in response.content
    assert response["Content-Type"] == "application/json"
    assert not response.cookies
    assert plugin.post(f"{SESSION}/turn", {"usedTools": False}).content.endswith(b'"lines":[]}')


TEXT = json.dumps({"summary": "café"}, ensure_ascii=False, indent=1)


@pytest.mark.parametrize(
    ("body", "summary"),
    [
        (b'{"summary":"cut \\ud83d"}', "cut \ufffd"),
        (b'{"summary":"cut \xf0\x9f"}', "cut \ufffd"),
        (TEXT.encode("utf-8-sig"), "café"),
        (TEXT.encode("utf-16"), "café"),
        (TEXT.replace("\n", "\r\n").encode(), "café"),
    ],
)
def test_broken_and_unusual_text_is_tolerated(plugin, session, body, summary):
    assert plugin.ok(f"{SESSION}/summary", body)["summary"] == summary


def test_what_is_not_json_counts_as_no_body(plugin, session):
    response = plugin.post(f"{SESSION}/summary", b'{"summary":')
    assert refusal(response) == (400, "invalid_input")
    assert "not valid JSON" in response.json()["message"]
    assert plugin.ok(f"{SESSION}/end", b'{"summary":')["endedAt"]


def test_several_problems_are_joined(plugin):
    message = plugin.post("/api/app/sessions", {"agent": "", "cwd": None}).json()["message"]
    assert [problem.split(": ")[0] for problem in message.split("; ")] == ["id", "cwd", "agent"]
