import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.clock import iso
from sessions_app import lifecycle
from sessions_app.models import Session
from tests.api import SESSION, SESSION_ID, Caller, refusal

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


def stored():
    return Session.objects.get(id=SESSION_ID)


def test_starting_says_exactly_whether_it_created(plugin, project, advance):
    first = plugin.ok("/api/app/sessions", {"id": SESSION_ID, "cwd": "C:\\src\\shop\\", "x": 1})
    advance(1)
    again = plugin.ok("/api/app/sessions", {"id": SESSION_ID, "agent": "pi"})

    assert re.fullmatch(r"shop · \d\d:\d\d UTC", first["title"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", first["startedAt"])
    assert first == {
        "ok": True,
        "sessionId": SESSION_ID,
        "scope": "project",
        "projectId": project.id,
        "startedAt": iso(stored().started_at),
        "title": stored().title,
        "created": True,
    }
    assert again == first | {"created": False}
    assert stored().agent == "unknown"
    assert stored().last_activity_at > stored().started_at


@pytest.mark.parametrize("session_id", ["short", "x" * 129, "has a space", "session-1\n", 12345678])
def test_a_malformed_id_is_refused(plugin, session_id):
    response = plugin.post("/api/app/sessions", {"id": session_id})
    assert refusal(response) == (400, "invalid_input")
    assert response.json()["message"].startswith("id: ")


def test_an_id_collides_only_with_another_token(session, root, other_project):
    assert refusal(root.post("/api/app/sessions", {"id": SESSION_ID})) == (409, "id_collision")

    root.ok("/api/app/sessions", {"id": "session-0002"})
    assert root.ok("/api/other/sessions", {"id": "session-0002"})["created"] is False
    elsewhere = root.post("/api/other/sessions/session-0002/end")
    assert refusal(elsewhere) == (404, "session_not_found")


def test_only_resume_reopens(plugin, session):
    ended = plugin.ok(f"{SESSION}/end")
    assert plugin.ok(f"{SESSION}/end", {})["endedAt"] == ended["endedAt"] == iso(stored().ended_at)
    plugin.ok("/api/app/sessions", {"id": SESSION_ID})
    plugin.ok(f"{SESSION}/summary", {"summary": "late"})
    assert plugin.ok(f"{SESSION}/turn", {"usedTools": True, "title": "late"})["lines"] == []
    assert (stored().status, stored().summary, stored().title) == ("ended", "late", session.title)

    assert plugin.ok(f"{SESSION}/resume") == {
        "ok": True,
        "sessionId": SESSION_ID,
        "status": "active",
        "startedAt": iso(session.started_at),
        "resumedAt": iso(stored().last_activity_at),
        "previousStatus": "ended",
        "previousEndedAt": ended["endedAt"],
        "title": session.title,
    }
    assert stored().ended_at is None


def test_resuming_an_active_session_changes_nothing(plugin, session, advance):
    before = Session.objects.values().get()
    advance(5)
    resumed = plugin.ok(f"{SESSION}/resume", {})
    assert (resumed["previousStatus"], resumed["previousEndedAt"]) == ("active", None)
    assert Session.objects.values().get() == before
    assert refusal(plugin.post(f"{SESSION}/resume", {"id": 1})) == (400, "invalid_input")


def test_an_abandoned_session_takes_its_last_summary_and_stays_abandoned(plugin, session, operator):
    lifecycle.abandon_session(operator, session)
    assert plugin.ok(f"{SESSION}/end", {"summary": "tail"})["summary"] == "tail"
    assert stored().status == "abandoned"


def test_a_transcript_never_replaces_a_final_summary(plugin, session):
    plugin.ok(f"{SESSION}/summary", {"summary": "## Goal\nA", "title": "T", "final": True})
    assert plugin.ok(f"{SESSION}/summary", {"summary": "raw", "title": "raw"}) == {
        "ok": True,
        "sessionId": SESSION_ID,
        "summary": "## Goal\nA",
        "title": "T",
        "summaryFinal": True,
        "titleFinal": True,
    }


def test_ending_merges_first_and_a_refused_merge_leaves_the_session_open(plugin, session):
    plugin.ok(f"{SESSION}/summary", {"summary": "## Goal\nA", "final": True})
    refused = plugin.post(f"{SESSION}/end", {"summary": "no heading", "title": "T", "final": True})
    assert refusal(refused) == (400, "invalid_input")
    assert (stored().status, stored().title) == ("active", session.title)

    ended = plugin.ok(f"{SESSION}/end", {"summary": "## Files\nx.py", "final": True})
    assert ended["summary"] == "## Goal\nA\n## Files\nx.py"


@pytest.mark.parametrize("route", ["summary", "end"])
def test_long_text_is_redacted_and_then_cut(plugin, session, route):
    # The cuts would fall inside each secret, and leave a part that no pattern knows.
    summary = f"{'a' * 50_000} {SECRET} {'z' * 9_960}"
    body = {"summary": summary, "title": f"{'t' * 73} {SECRET} and so on " * 9}
    reply = plugin.ok(f"{SESSION}/{route}", body)
    assert re.fullmatch(r"…\[truncated\]a+ \[REDACTED:github_token\] z{9960}", reply["summary"])
    assert len(reply["summary"]) == 10_000
    assert reply["title"] == f"{'t' * 73} [REDACTED:github_token] an"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "summary"),
        ({"summary": " \n"}, "summary"),
        ({"summary": "\0"}, "summary"),
        ({"summary": 5}, "summary"),
        ({"summary": "a", "title": None}, "title"),
        ({"summary": "a", "final": "true"}, "final"),
        (["summary"], "body"),
    ],
)
def test_a_bad_summary_names_its_field(plugin, session, body, field):
    response = plugin.post(f"{SESSION}/summary", body)
    assert refusal(response) == (400, "invalid_input")
    assert response.json()["message"].startswith(f"{field}: ")
    assert stored().summary is None


def test_any_plain_text_comes_back_whole(plugin, session):
    @given(st.text(st.characters(exclude_characters="\0", codec="utf-8")).filter(str.strip))
    def check(text):
        assert plugin.ok(f"{SESSION}/summary", {"summary": text})["summary"] == text

    check()


def test_a_nul_is_dropped_and_the_session_ends(plugin, session):
    plugin.ok(f"{SESSION}/end", {"summary": "Bui\0lt it.", "title": "A\0B", "final": True})

    assert (stored().status, stored().summary, stored().title) == ("ended", "Built it.", "AB")


def test_a_reader_cannot_start_a_session(administrator, project):
    reader = Caller(administrator, "reader", [project], read_only=True)
    assert refusal(reader.post("/api/app/sessions", {"id": SESSION_ID})) == (403, "forbidden")
