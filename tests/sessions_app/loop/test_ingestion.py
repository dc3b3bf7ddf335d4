import itertools
import json
import random
import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from memories import projects
from memories.models import Memory, Project
from sessions_app import lifecycle
from sessions_app.capture.shapes import to_milliseconds
from sessions_app.models import Checkpoint, Event, Heartbeat, Injection, Session, Turn
from tests.hooks import SESSION, START, Hooks, event, just_now, shell

SECRET = "ghp_" + "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb7c"


def test_a_turn_gathers_its_prompt_calls_and_reply(hooks):
    sent = [
        event("session_start", turn=None, source="startup", cwd="/home/ana/shop"),
        event("prompt", text="Fix the build", envelope={"branch": "main"}),
        shell("make", output="1 failed", failed=True),
        event("reply", text="A subagent's report", envelope={"subagent": "Explore"}),
        event("reply", text="Fixed."),
    ]
    assert hooks.send(*sent) == [{"id": each["id"], "status": "stored"} for each in sent]

    turn = Turn.objects.get()
    assert (turn.prompt, turn.reply, turn.branch) == ("Fix the build", "Fixed.", "main")
    assert [(c.command, c.failed, c.text) for c in turn.tool_calls] == [("make", True, "1 failed")]
    assert to_milliseconds(turn.replied_at) == sent[-1]["at"]
    session = Session.objects.not_empty().get()
    assert (session.agent, session.is_active, session.title[:4]) == ("claude-code", True, "shop")


def test_a_resend_stores_nothing_twice(hooks):
    first, second = event("prompt", text="One"), shell("ls")
    assert hooks.statuses(first, first) == ["stored", "duplicate"]
    assert hooks.statuses(first, second) == ["duplicate", "stored"]
    assert Event.objects.count() == 2


def test_racing_resends_store_each_event_once(hooks):
    batch, statuses = [shell(f"echo {n}") for n in range(10)], []

    def send():
        statuses.extend(hooks.statuses(*batch))
        connection.close()

    threads = [threading.Thread(target=send) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(statuses) == ["duplicate"] * 20 + ["stored"] * 10


@pytest.mark.parametrize("ends_again", [False, True])
def test_any_order_and_batching_give_the_same_session(hooks, ends_again):
    chance, outcomes = random.Random(5), []
    for attempt in range(6):
        session = f"session-{attempt:04}"
        story = [
            event("session_start", 1, session=session),
            event("prompt", 2, session=session, text="Add the export"),
            event("reply", 3, session=session, text="Added."),
            event("checkpoint", 4, session=session, trigger="compaction"),
            event("session_end", 5, session=session),
            event("session_start", 6, session=session, source="resume"),
            event("prompt", 7, session=session, turn="t2", text="Document the export"),
            *[event("session_end", 8, session=session)] * ends_again,
        ]
        chance.shuffle(story)
        while story:
            size = chance.randint(1, 3)
            hooks.send(*story[:size])
            del story[:size]
        row = Session.objects.get(id=session)
        turns = [(t.prompt, t.reply, t.started_at) for t in row.turns.order_by("started_at")]
        times = (row.started_at, row.last_activity_at, row.ended_at)
        outcomes.append((row.status, times, turns, row.checkpoints.get().text))

    assert all(outcome == outcomes[0] for outcome in outcomes)
    status, _, turns, checkpoint = outcomes[0]
    assert (status, len(turns)) == ("ended" if ends_again else "active", 2)
    assert checkpoint == "The user asked: Add the export\nThe last reply began: Added."


def test_a_host_that_names_no_turns_still_gets_them(hooks):
    hooks.send(event("prompt", turn=None, text="One"), shell("a", turn=None))
    hooks.send(shell("b", turn=None), event("prompt", turn=None, text="Two"), shell("c", turn=None))
    turns = Turn.objects.order_by("started_at")
    assert [[call.command for call in turn.tool_calls] for turn in turns] == [["a", "b"], ["c"]]


def test_new_work_reopens_an_abandoned_session(hooks, operator):
    hooks.send(event("prompt", 1, text="Go"))
    lifecycle.abandon_session(operator, Session.objects.get())
    hooks.send(shell("old", second=0))
    assert Session.objects.get().status == "abandoned"
    hooks.send(shell("new", second=9))
    assert Session.objects.get().is_active


def test_a_backfill_opens_nothing_and_is_no_sign_of_life(hooks):
    old = {"backfill": True, "at": START - 90 * 86_400_000}
    hooks.send(event("session_start", envelope=old), event("prompt", text="Old", envelope=old))
    session = Session.objects.get()
    assert (session.status, to_milliseconds(session.ended_at)) == ("ended", old["at"])
    assert Turn.objects.get().backfill
    assert not Heartbeat.objects.exists()


@pytest.mark.parametrize(("years", "tells"), [(1, True), (1, False), (-1, True)])
def test_a_wrong_clock_neither_ends_a_resumed_session_nor_hides_its_work(hooks, years, tells):
    now = just_now()["at"]
    wrong = now + years * 365 * 86_400_000
    events = [
        event("prompt", text="Add a CSV export", envelope={"at": wrong - 9_000}),
        event("session_end", envelope={"at": wrong - 8_000}),
    ]
    hooks.post("events", {"events": events, "sentAt": wrong if tells else None})
    assert "CSV export" in hooks.block("hi", session="session-0002", briefing=True)

    hooks.send(event("session_start", source="resume", envelope={"at": now + 60_000}))

    assert Session.objects.get().is_active
    assert abs(Turn.objects.get().started_at.timestamp() * 1000 - now) < 600_000


def test_a_fast_clock_puts_no_session_in_the_future(hooks):
    hooks.send(event("prompt", 86_400 * 400, text="From the future"))
    assert to_milliseconds(Session.objects.get().last_activity_at) < START + 86_400_000


BAD = [
    ("text", "An event is a JSON object"),
    (event("prompt"), "data.text"),
    (event("prompt", text="x" * 70_000), "65536"),
    (event("teleport"), "'teleport'"),
    (event("prompt", session="short", text="x"), "session"),
    (event("prompt", session="session-1\n", text="x"), "session"),
    (event("prompt", session=None, text="x"), "session"),
    (event("prompt", text="x", envelope={"at": 10**30}), "at"),
    (event("prompt", text="x", envelope={"id": 7}), "id"),
    (event("tool", name="x", input={"n": float("nan")}), "number"),
    (event("tool", name="x", input=json.loads('{"a":' * 80 + "1" + "}" * 80)), "nested"),
    (event("remember", text=" "), "blank"),
]


def test_a_bad_event_is_explained_and_affects_no_other(hooks):
    results = hooks.send(*itertools.chain.from_iterable((bad, shell("ls")) for bad, _ in BAD))
    for result, (_, cause) in zip(results[::2], BAD, strict=True):
        assert result["status"] == "rejected"
        assert cause in result["message"]
    assert {result["status"] for result in results[1::2]} == {"stored"}
    assert Event.objects.count() == len(BAD)


ANY_TEXT = st.text(st.characters() | st.sampled_from("\0\ud83d"), max_size=8)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(ANY_TEXT, inner, max_size=2),
    max_leaves=4,
)
FIELDS = "id at agent turn subagent branch backfill text input files receipt cwd title tags ms"


@given(
    st.sampled_from(Event.Kind.values),
    st.dictionaries(st.sampled_from(FIELDS.split()), ANY_JSON, max_size=2),
)
def test_no_event_can_fail_its_batch(hooks, kind, junk):
    data = {"text": "x", "name": "x", "trigger": "compaction", "moment": "prompt", "block": ""}
    odd, good = hooks.statuses(event(kind, envelope=junk, **data | junk), shell("ls"))
    assert good == "stored"
    assert odd in ("stored", "duplicate", "rejected")


@pytest.mark.parametrize("body", ["{", "[]", {"events": 1}, {"events": [shell("ls")] * 101}])
def test_a_bad_batch_is_refused_whole(hooks, body):
    response = hooks.post("events", body)
    assert (response.status_code, response.json()["code"]) == (400, "invalid_input")


def test_secrets_are_redacted_again(hooks):
    fields = {"command": f"use {SECRET}", "env": {"password": "hunter2!x"}, "max_tokens": "4096"}
    hooks.send(
        event("session_start", cwd=f"/tmp/{SECRET}", envelope={"branch": SECRET}),
        event("prompt", text=f"Try {SECRET} <private>my address</private>"),
        event("tool", name="Bash", input=fields, output=f"a\0b {SECRET}", files=[SECRET]),
        event("checkpoint", trigger="summary", text=SECRET),
        event("recall", moment="prompt", block=SECRET, receipt={"note": SECRET}),
        event("remember", text=f"The token is {SECRET}"),
    )
    models = (Event, Turn, Session, Checkpoint, Memory)
    stored = repr([list(model.objects.values()) for model in models])
    assert Event.objects.count() == 6
    assert not [leak for leak in (SECRET[:12], "hunter2", "my address") if leak in stored]
    assert Event.objects.get(kind="tool").data["input"]["max_tokens"] == "4096"


def test_capture_off_drops_only_traces(hooks, project, operator):
    projects.set_capture_policy(operator, project, capture=False, retention_days=7)
    batch = [
        event("session_start"),
        event("prompt", text="Private"),
        event("remember", text="Kept"),
    ]
    reply = hooks.post("events", {"events": batch}).json()
    assert [result["status"] for result in reply["results"]] == ["stored", "dropped", "stored"]
    assert reply["policy"] == {"capture": False, "retentionDays": 7, "historyDays": 365}


def test_a_deleted_session_takes_no_more(hooks, operator):
    hooks.send(event("session_start"))
    lifecycle.delete_session(operator, Session.objects.get())
    assert hooks.statuses(event("prompt", text="More")) == ["dropped"]


def test_another_tokens_session_is_rejected_alone(hooks, teammate):
    hooks.send(event("session_start"))
    foreign, own = teammate.send(shell("ls"), shell("ls", session="session-0002"))
    assert (foreign["status"], foreign["code"]) == ("rejected", "id_collision")
    assert own["status"] == "stored"


def test_a_conversation_goes_on_under_the_persons_next_token(hooks, project):
    hooks.send(unanswered := event("prompt", text="Before"))
    again = Hooks(project)

    assert again.statuses(unanswered, shell("ls")) == ["duplicate", "stored"]
    assert Session.objects.get().principal_id == again.actor.principal_id
    assert hooks.statuses(shell("ls", envelope={"agent": "codex"})) == ["rejected"]


def test_writing_needs_the_right(project, outsider):
    for caller in (outsider, Hooks(project, read_only=True)):
        assert caller.post("events", {"events": [shell("ls")]}).status_code == 403


def test_remember_saves_once_and_names_the_memory(hooks):
    asked = event("remember", text="Deploys go through staging.\nAlways.", tags=["Ops"])
    [first], [again] = hooks.send(asked), hooks.send(asked)
    memory = Memory.objects.get()
    assert (first["memoryId"], again["memoryId"]) == (memory.id, memory.id)
    assert again["status"] == "duplicate"
    assert (memory.type, memory.title) == ("project", "Deploys go through staging.")
    assert (memory.tags, memory.session_id) == (["ops"], SESSION)


def test_the_private_project_is_made_by_its_first_write(hooks):
    hooks.send(event("session_start"))
    hooks.slug = "~"
    assert hooks.get("status").json()["project"] is None
    assert hooks.get("activity").json()["events"] == []
    assert hooks.block("anything at all", briefing=True) == ""
    assert not Project.objects.exclude(owner=None).exists()

    assert hooks.statuses(event("remember", text="I prefer tabs.")) == ["stored"]
    memory = Memory.objects.get()
    assert (memory.type, memory.project.owner) == ("user", hooks.person)
    assert hooks.get("status").json()["project"] == memory.project.slug


def test_a_receipt_counts_only_for_memories_in_the_project(hooks, other_project):
    own, foreign = hooks.save("Ours"), hooks.save("Theirs", project=other_project)
    entries = [{"id": id, "tokens": 5} for id in (own.id, own.id, foreign.id, "missing")]
    hooks.send(
        event("recall", moment="prompt", block="b", receipt={"entries": entries}),
        event("recall", moment="prompt", block="b", receipt={"entries": "junk"}),
    )
    injection = Injection.objects.get()
    assert (injection.memory, injection.turn, injection.tokens) == (own, Turn.objects.get(), 5)


def test_a_longer_batch_costs_few_more_queries(hooks):
    hooks.send(event("prompt", text="Go"))
    counts = []
    for size in (2, 50):
        with CaptureQueriesContext(connection) as queries:
            hooks.send(*(shell("ls") for _ in range(size)))
        counts.append(len(queries))
    assert counts[1] <= counts[0] + 1
