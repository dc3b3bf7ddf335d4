"""What becomes of traces once they are stored: activity, health, retention and erasure."""

from dataclasses import replace
from datetime import timedelta

import pytest

from memories import clock, projects
from memories.governance.erasure import erase, erase_phrase
from oauth.models import Token
from oauth.people import private_project
from rembric_client import __version__
from sessions_app.capture import health
from sessions_app.capture.queries import ActivityQuery, activity
from sessions_app.models import Checkpoint, Event, Heartbeat, Injection, Session, Turn
from sessions_app.notes import handoffs
from sessions_app.notes.checkpoints import save_checkpoint
from sessions_app.tasks import trace_retention
from tests.hooks import SESSION, START, Hooks, event, just_now, shell


def test_activity_returns_events_as_they_were_sent(hooks, teammate, project):
    sent = [
        event("prompt", text="Fix it", envelope={"branch": "main"}),
        shell("make", output="1 failed", failed=True, envelope={"subagent": "Explore"}),
        event("checkpoint", trigger="compaction"),
        event("recall", moment="prompt", block="<rembric-memory>", receipt={"tokens": 4}, ms=12),
    ]
    hooks.send(*reversed(sent))
    assert Hooks(project, read_only=True).get("activity").json()["events"] == sent
    assert (
        hooks.get("activity", kind="recall", order="newest", limit=1).json()["events"] == sent[3:]
    )
    assert hooks.get("activity", since=sent[2]["at"], session=SESSION).json()["events"] == sent[2:]
    assert teammate.get("activity").json()["events"] == []


def test_a_client_without_the_private_project_reads_none_of_it_in_a_block(hooks, project):
    hooks.save("I have dyslexia: keep it short.", "user", project=private_project(hooks.person))
    hooks.show("hi", briefing=True)
    for reaches in (True, False):
        actor = replace(hooks.actor, reaches_private=reaches)
        assert ("dyslexia" in str(activity(actor, project, ActivityQuery()))) == reaches


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_pages_hold_each_event_once_even_within_one_millisecond(hooks, order):
    sent = [shell("ls", second=number // 3) for number in range(7)]
    hooks.send(*sent)
    ids, cursor = [], ""
    while cursor is not None:
        page = hooks.get("activity", order=order, limit=2, cursor=cursor).json()
        ids, cursor = ids + [each["id"] for each in page["events"]], page["cursor"]
    assert ids == [each["id"] for each in sent][:: 1 if order == "oldest" else -1]


@pytest.mark.parametrize(
    "bad", [{"limit": 501}, {"cursor": "x"}, {"since": "soon"}, {"order": "up"}]
)
def test_a_bad_parameter_is_named(hooks, bad):
    response = hooks.get("activity", **bad)
    assert (response.status_code, response.json()["message"].split(":")[0]) == (400, *bad)


def test_status_tells_a_person_of_their_own_agents(hooks, teammate, project, outsider):
    hooks.send(shell("ls", second=5), shell("ls", second=2))
    assert Hooks(project, read_only=True).get("status").json() == {
        "ok": True,
        "version": __version__,
        "policy": {"capture": True, "retentionDays": 30, "historyDays": 365},
        "project": "app",
        "person": "ana",
        "canWrite": False,
        "search": "keywords",
        "agents": [{"agent": "claude-code", "lastEventAt": START + 5_000}],
        "warnings": [],
    }
    assert teammate.get("status").json()["agents"] == []
    assert [outsider.get(route).status_code for route in ("status", "activity")] == [403, 403]


def test_status_warns_of_a_broker_without_a_worker(hooks, settings):
    settings.BROKER_URL = "redis://localhost"

    [warning] = hooks.get("status").json()["warnings"]

    assert "No worker has ever run" in warning


@pytest.mark.parametrize(
    ("hours_since", "warning"),
    [
        ({"event": 1, "trace": 1, "use": 0}, ""),
        ({"event": 60, "trace": 60, "use": 60}, ""),
        ({"event": 5, "trace": 5, "use": 0}, "Its token is in use, but no events arrive."),
        ({"event": 0, "trace": 5, "use": 0}, "It reports sessions, but no prompts"),
        ({"event": 200, "trace": 200, "use": 200}, "Nothing has arrived for 8 days."),
    ],
)
def test_capture_that_stopped_is_told_from_a_weekend(hooks, hours_since, warning):
    hooks.send(shell("ls"))
    at = {name: clock.now() - timedelta(hours=hours) for name, hours in hours_since.items()}
    Heartbeat.objects.update(last_event_at=at["event"], last_trace_at=at["trace"])
    Token.objects.update(last_used_at=at["use"])
    [agent] = health.agents_of(hooks.actor)
    assert agent.warning.startswith(warning)
    assert bool(agent.warning) == bool(warning)


def test_work_in_another_project_raises_no_alarm(hooks, other_project):
    hooks.send(shell("ls", second=-86_400))
    hooks.slug = other_project.slug
    hooks.send(shell("ls", session="session-0002", envelope=just_now()))
    assert [agent.warning for agent in health.agents_of(hooks.actor)] == ["", ""]


def test_traces_expire_by_their_projects_policy(hooks, project, other_project, operator):
    projects.set_capture_policy(operator, project, capture=True, retention_days=7)
    projects.set_history_period(operator, project, None)
    memory = hooks.save("Invoices are in cents.")
    hooks.send(event("session_start"), event("checkpoint", trigger="compaction"))
    hooks.send(*(event("prompt", turn=f"t{number}", text="Old") for number in range(25)))
    hooks.show("invoices in cents")
    kept = save_checkpoint(hooks.actor, project, "Written by hand", session_id=SESSION)
    Hooks(other_project).send(event("prompt", session="session-0002", text="Kept for 30 days"))
    long_ago = clock.now() - timedelta(days=8)
    Turn.objects.update(changed_at=long_ago)
    Event.objects.update(created_at=long_ago)
    hooks.send(event("prompt", -86_400 * 90, turn="late", text="Old, but just arrived"))

    assert trace_retention(30) == 26
    assert {each.text for each in Event.objects.all()} == {
        "Kept for 30 days",
        "Old, but just arrived",
    }
    assert (list(Checkpoint.objects.all()), Injection.objects.count()) == ([kept], 0)
    memory.refresh_from_db()
    assert trace_retention(30) == 0


def test_an_erased_memory_leaves_the_blocks_that_cut_and_reflowed_it(hooks, operator):
    memory = hooks.save("Invoices\ngo to Walnut Street. " + "More. " * 200, title="Invoices")
    other = hooks.save("Invoices go out on Mondays.")
    hooks.show("invoices go")
    assert "Walnut" in Event.objects.get().text
    erase(operator, [memory])
    text = Event.objects.get().text
    assert ("Walnut" in text, "- [erased]" in text, other.content in text) == (False, True, True)


def test_an_erased_session_leaves_the_briefings_that_drew_on_it(hooks, operator):
    hooks.send(event("prompt", text="Ship to Walnut Street"))
    assert "Walnut" in hooks.show("hi", session="session-0002", briefing=True)["block"]
    erase(operator, [Session.objects.get(id=SESSION)])
    assert "Walnut" not in Event.objects.get().text


@pytest.mark.parametrize("phrase", ["Walnut Street, the blue door", "Walnut\nStreet,  blue door"])
def test_an_erased_phrase_leaves_no_piece_beside_a_cut(hooks, operator, phrase):
    handoffs.leave_handoff(hooks.actor, hooks.project, f"{'x' * 583} {phrase}")
    assert "Walnut" in hooks.show("hi", briefing=True)["block"]
    hooks.send(shell("ls", output=f"a {phrase[:9]}\n[… 5 bytes cut …]\n{phrase[-9:]} b, Wal…"))

    erase_phrase(operator, phrase)

    block, output = Event.objects.order_by("id").values_list("text", flat=True)
    assert "x [erased]…" in block
    assert output == "a [erased]\n[… 5 bytes cut …]\n[erased] b, Wal…"
