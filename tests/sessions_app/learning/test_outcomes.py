import itertools
import time
from datetime import timedelta

import pytest

from memories import clock, journal
from memories.governance.curation import revise_memory
from memories.judgments.confirmations import confirm_memories
from memories.lifecycle import archive_memories
from memories.models import JournalEntry, Memory, Proposal
from memories.proposals import approve
from memories.saving import Draft
from sessions_app.capture.retention import expire_traces
from sessions_app.learning.outcomes import UNUSED_BEFORE_SHELVING
from sessions_app.models import Outcome, Turn, Usage
from tests.agent import Agent
from tests.hooks import Hooks, event, shell
from tests.sessions_app.learning.conftest import FIX, prove, reflect

QUESTION = "nightly export timeout"
LEDGER = "The nightly export hits its timeout unless ledger_cursor streams chunks."
BUCKET = "The nightly export hits its timeout unless staging buckets allow multipart."

_turns = itertools.count(1)


def turn(hooks, reply, *calls, prompt=QUESTION, reflecting=True):
    hooks.seen = []
    recalled = hooks.recall(prompt)
    shown = {"moment": "prompt", "block": recalled["block"], "receipt": recalled["receipt"]}
    events = [event("prompt", text=prompt), event("recall", **shown), *calls]
    events.append(event("reply", text=reply))
    name, now = f"turn-{next(_turns)}", int(time.time() * 1000)
    hooks.send(*(each | {"turn": name, "at": now} for each in events))
    if reflecting:
        reflect()
    return recalled["block"]


def results():
    return list(Outcome.objects.order_by("id").values_list("result", flat=True))


@pytest.fixture
def agent(hooks):
    return Agent(hooks.secret, "/mcp/app")


@pytest.mark.parametrize(
    ("reply", "calls", "result"),
    [
        ("It now streams in chunks.", [], "success"),
        ("Done.", [shell("./export --ledger_cursor --chunks 100")], "success"),
        ("It now streams in chunks.", [shell("make test", failed=True)], "failure"),
        ("It now streams in chunks.", [shell("grep -r x .", failed=True)], "success"),
        ("The nightly export has a longer timeout.", [shell("ls", output=LEDGER)], "unused"),
    ],
)
def test_a_turn_is_scored_by_its_reply_and_its_calls(reply, calls, result, hooks):
    hooks.save(LEDGER, "procedural")
    turn(hooks, reply, *calls)
    assert results() == [result]


@pytest.mark.parametrize(
    ("content", "reply"),
    [
        ("курсор должен читать порциями", "Курсор читает порциями."),
        ("必须分批读取游标", "已改为分批读取。"),
    ],
)
def test_use_is_seen_in_any_script(content, reply, hooks):
    hooks.save(f"{QUESTION}: {content}", "procedural")
    turn(hooks, reply)
    assert results() == ["success"]


@pytest.mark.parametrize(
    ("following", "result"),
    [("No, that didn't work.", "failure"), ("No problem, go on.", "success")],
)
def test_a_correction_turns_use_into_failure(following, result, hooks):
    hooks.save(LEDGER, "procedural")
    turn(hooks, "It now streams in chunks.")
    turn(hooks, "Very well.", prompt=following)
    assert results() == [result]
    assert Usage.objects.values_list("injected", "used", "failed").get() == (
        1,
        1,
        result == "failure",
    )


def test_the_helpful_overtakes_and_the_unused_goes_to_review(hooks, agent, project, client):
    memories = {hooks.save(text, "procedural").id: text for text in (LEDGER, BUCKET)}

    def order():
        return [row["id"] for row in agent.call("memory.search", query=QUESTION)["memories"]]

    useless, helpful = order()
    for number in range(UNUSED_BEFORE_SHELVING):
        assert useless in turn(hooks, memories[helpful])
        assert number < 2 or order() == [helpful, useless]

    assert useless not in turn(hooks, memories[helpful])
    assert Memory.objects.needing_review().get().id == useless
    client.force_login(hooks.person)
    assert "without being used" in client.get("/dashboard/inbox?kind=overdue").text

    confirm_memories(hooks.actor, project, [useless])
    assert useless in turn(hooks, memories[helpful])
    assert useless in turn(hooks, memories[helpful])


def test_popularity_does_not_beat_relevance(hooks, agent):
    popular = hooks.save("The nightly export is written by ledger_cursor in chunks.")
    relevant = hooks.save(BUCKET)
    Memory.objects.filter(id=popular.id).update(usefulness=1, revision=10**6)
    Memory.objects.filter(id=relevant.id).update(usefulness=-1, revision=10**6)
    assert agent.call("memory.search", query=QUESTION)["memories"][0]["id"] == relevant.id


def test_a_rule_that_is_silently_obeyed_is_not_punished(hooks):
    rule = hooks.save(LEDGER, "feedback")
    for _ in range(UNUSED_BEFORE_SHELVING + 1):
        assert rule.id in turn(hooks, "Done.")
    rule.refresh_from_db()
    assert (rule.usefulness, rule.needs_review) == (0, False)


def test_a_person_outranks_the_agent_which_outranks_the_score(hooks, agent, client, project):
    memory = hooks.save(LEDGER, "procedural")
    turn(hooks, "Done.", reflecting=False)
    for _ in range(3):
        agent.call("memory.outcome", ids=[memory.id], outcome="success")
    reflect()
    assert results() == ["success"]

    verdict = f"/dashboard/do/turns/{Turn.objects.get().id}", {"id": memory.id, "do": "failure"}
    client.force_login(Hooks(project, "ben").person)
    client.post(*verdict)
    assert results() == ["success"]
    client.force_login(hooks.person)
    client.post(*verdict)
    agent.call("memory.outcome", ids=[memory.id], outcome="success")
    assert "Misled (person)" in client.get(f"/dashboard/turns/{Turn.objects.get().id}").text
    assert Memory.objects.get().usefulness < 0

    journal.undo(hooks.person.as_actor(), JournalEntry.objects.get(action="outcome_judge"))
    assert Memory.objects.get().usefulness > 0
    assert Usage.objects.values_list("injected", "used", "failed").get() == (1, 1, 0)


def test_a_verdict_that_comes_before_its_turn_joins_it(hooks, agent):
    memory = hooks.save(LEDGER, "procedural")
    recalled = hooks.recall(QUESTION)
    agent.call("memory.outcome", ids=[memory.id], outcome="failure")
    shown = event("recall", moment="prompt", block=recalled["block"], receipt=recalled["receipt"])
    hooks.send(shown, event("reply", 10**5, text=LEDGER))
    reflect()
    assert list(Outcome.objects.values_list("result", "injected")) == [("failure", True)]


def test_the_lessons_page_outlives_the_traces(hooks, client, other_project, project):
    prove(hooks)
    turn(
        hooks, "Storing them in app/replay.py, for the digest mismatch.", prompt="replayed webhook"
    )
    client.force_login(hooks.person)
    assert "Its turn" in client.get("/dashboard/lessons").text
    Turn.objects.update(changed_at=clock.now() - timedelta(days=31))
    expire_traces()

    for query in ("", "?origin=fix&order=tokens", f"?memory={Memory.objects.get().id}"):
        page = client.get(f"/dashboard/lessons{query}").text
        assert "Verified fix" in page
        assert f"{Usage.objects.get().tokens} tokens" in page
        assert "Injected in 30 days</span><strong>1<" in page
    assert "webhook" not in client.get("/dashboard/lessons?origin=saved").text
    assert "webhook" not in client.get("/dashboard/lessons?project=other").text


AGAIN = (
    'File "/var/folders/x1/T/app/replay.py", line 203, in verify\n'
    "\x1b[31mSignatureError: digest mismatch at 0xdeadbeef on 2027-01-09 23:59:59 in /tmp/q/z.bin"
)


def test_diagnose_knows_an_error_whatever_its_numbers_and_paths(hooks, agent):
    prove(hooks)

    [match] = agent.call("memory.diagnose", error=AGAIN)["matches"]
    assert match["known"]
    assert "raw bytes" in match["content"]
    assert "raw bytes" in hooks.block(AGAIN, "failure")
    assert agent.call("memory.diagnose", error="KeyError: 'sku' is missing")["matches"] == []


def test_diagnose_follows_a_correction_and_forgets_the_archived(hooks, agent, project, operator):
    prove(hooks)
    better = Draft(type="procedural", title="Bodies", content="Keep the body as it came.")
    revised = revise_memory(operator, Memory.objects.get(), better).memory
    assert agent.call("memory.diagnose", error=AGAIN)["matches"][0]["id"] == revised.id
    archive_memories(operator, project, [revised.id])
    assert agent.call("memory.diagnose", error=AGAIN)["matches"] == []


def test_a_bare_assertion_is_no_known_error(hooks, agent, operator):
    prove(hooks, FIX.replace("SignatureError: digest mismatch at", "AssertionError: 1 != 2\n  "))
    approve(operator, Proposal.objects.pending().get())
    found = agent.call("memory.diagnose", error="AssertionError: 5 != 6", command="pytest")
    assert Memory.objects.exists()
    assert not any(match["known"] for match in found["matches"])
