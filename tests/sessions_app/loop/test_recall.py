import re
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memories import clock
from memories.governance.erasure import erase
from memories.judgments.confirmations import confirm_memories
from memories.lifecycle import archive_memories, restore_memories
from memories.models import Memory
from memories.transactions import writing_to
from oauth.people import private_project
from sessions_app.models import Injection
from sessions_app.notes import pins
from tests.agent import Agent
from tests.hooks import SESSION, Hooks

LESSON = "A replayed webhook signature only verifies if the raw request bytes were stored."
PROMPT = "replayed webhook signature"


@pytest.fixture
def lesson(hooks):
    hooks.save("Invoices are rounded half to even, in cents.")
    return hooks.save(LESSON, "procedural")


def test_a_related_prompt_brings_the_lesson(hooks, lesson):
    reply = hooks.show(PROMPT)
    lines = reply["block"].splitlines()
    assert lines[0] == '<rembric-memory project="app">'
    assert "may be out of date" in lines[1]
    assert lines[2:] == ["## Lessons", f"- [{lesson.id}] {LESSON}", "</rembric-memory>"]
    tokens = reply["receipt"]["tokens"]
    assert tokens < 100
    assert reply["notice"] == f"rembric: 1 memory · {tokens} tok"
    assert [(i.memory, i.reason, i.pointer) for i in Injection.objects.all()] == [
        (lesson, "match", False)
    ]


@pytest.mark.parametrize("prompt", ["ok thanks!", "Yes, go ahead", "/clear", "👍", "2", "", "sí"])
def test_filler_gets_nothing_even_when_a_memory_holds_its_words(hooks, prompt):
    hooks.save("ok thanks! Yes, go ahead /clear 👍 2 sí")
    reply = hooks.recall(prompt)
    assert (reply["block"], reply["notice"], reply["marks"]) == ("", "", [])


def test_a_slash_commands_arguments_are_searched(hooks, lesson):
    assert lesson.id in hooks.block(f"/review {PROMPT}")


def test_an_off_topic_prompt_and_an_unknown_moment_get_nothing(hooks, lesson):
    assert hooks.block("Compose a haiku about autumn leaves") == ""
    assert hooks.block(PROMPT, "teatime") == ""


def test_what_was_seen_shrinks_to_a_pointer(hooks, lesson):
    full, again = hooks.block(PROMPT), hooks.recall(PROMPT)
    assert f"- [{lesson.id}] {lesson.title.strip()}\n" in again["block"]
    assert LESSON not in again["block"]
    assert again["receipt"]["entries"][0]["pointer"]
    assert hooks.block(PROMPT, pointers=False) == full


def test_a_retraction_is_told_once_and_can_itself_be_taken_back(hooks, lesson, project, operator):
    hooks.recall(PROMPT)
    archive_memories(operator, project, [lesson.id])
    reply = hooks.recall("thanks")
    assert re.search(rf"## Retracted.*\n- \[{lesson.id}\] A replayed.*: archived", reply["block"])
    assert "1 retracted" in reply["notice"]
    assert hooks.block("thanks") == ""
    restore_memories(operator, project, [lesson.id])
    assert LESSON in hooks.block(PROMPT)


def test_a_replacement_comes_with_the_retraction(hooks, lesson):
    hooks.recall(PROMPT)
    successor = hooks.save("Replays are signed afresh now.", replaces=[lesson.id])
    block = hooks.block("thanks")
    assert f"replaced by [{successor.id}]" in block
    assert f"- [{successor.id}] Replays are signed afresh now." in block


def test_a_refuted_memory_is_retracted_then_marked(hooks, lesson, project):
    hooks.recall(PROMPT)
    confirm_memories(hooks.actor, project, [lesson.id], "refute", "We sign afresh.")
    assert ": refuted." in hooks.block("thanks")
    assert f"[{lesson.id}] (refuted) A replayed" in hooks.block(PROMPT)
    assert hooks.block("thanks") == ""


def test_an_overdue_memory_is_marked(hooks, lesson):
    Memory.objects.update(review_after=clock.now() - timedelta(days=1))
    assert f"(unconfirmed since {lesson.created_at:%Y-%m})" in hooks.block(PROMPT)


def test_an_erased_memory_and_a_foreign_one_look_the_same(hooks, lesson, other_project, operator):
    foreign = hooks.save("Their launch date", project=other_project)
    hooks.recall(PROMPT)
    erase(operator, [lesson])
    block = hooks.block("thanks", seen=[*hooks.seen, f"m:{foreign.id}", "junk", "m:\0", ":"])
    assert block.splitlines()[2:-1] == [f"- [{m.id}] was removed." for m in (lesson, foreign)]


def test_the_budget_takes_whole_entries_and_lets_a_smaller_one_in(hooks):
    long = hooks.save(f"{PROMPT}, {PROMPT}. " + "語" * 400)
    short = hooks.save(f"{PROMPT}: keep the bytes.")
    for limit in ({"budget": 100}, {"maxBytes": 400}):
        block = hooks.block(PROMPT, seen=[], **limit)
        assert len(block.encode()) <= 400
        assert (short.content in block, long.id in block) == (True, False)
    assert hooks.block(PROMPT, budget=0) == ""


def test_pins_come_first_and_with_every_prompt_until_unpinned(hooks, lesson, project):
    pin, _ = pins.pin_text(hooks.actor, project, "Leave vendor/ alone")
    lines = hooks.block(PROMPT).splitlines()
    assert lines[2] == "- Leave vendor/ alone"
    assert "may be out of date" in lines[3]

    reply = hooks.recall("ok")
    assert reply["block"] == reply["fallback"] == "\n".join([*lines[:3], lines[-1]])
    assert reply["notice"].startswith("rembric: 1 pinned · ")

    pins.set_pinned(hooks.actor, project, pin.id, False)
    reply = hooks.recall("ok")
    assert ("No longer pinned: Leave vendor/ alone" in reply["block"], reply["fallback"]) == (
        True,
        "",
    )
    assert hooks.block("ok") == ""


def test_a_pinned_memory_appears_once_and_stays_whole_in_the_fallback(hooks, lesson, project):
    pins.set_pinned(hooks.actor, project, lesson.id, True)
    assert hooks.block(PROMPT).count(lesson.id) == 1
    reply = hooks.recall("ok")
    assert ("(shown earlier)" in reply["block"], LESSON in reply["fallback"]) == (True, True)


def test_a_pin_holds_only_in_its_scope(hooks, teammate, project):
    pins.pin_text(hooks.actor, project, "On the branch", scope="branch", branch="release")
    pins.pin_text(hooks.actor, project, "In this talk", scope="conversation", session_id=SESSION)

    def pinned(caller, **fields):
        return re.findall(r"^- (.*)", caller.block("ok", seen=[], **fields), re.MULTILINE)

    assert pinned(hooks, branch="release") == ["On the branch", "In this talk"]
    assert pinned(hooks, branch="main", session="session-0002") == []
    assert pinned(teammate, branch="release") == ["On the branch"]


def test_personal_memories_follow_the_person_alone(hooks, teammate, other_project):
    own = hooks.save(
        "Write commit subjects plainly.", "user", project=private_project(hooks.person)
    )
    elsewhere = Hooks(other_project, reach=[other_project])
    assert f"[{own.id}] (personal) Write" in elsewhere.show("commit subjects")["block"]
    assert Injection.objects.get().memory == own
    assert teammate.block("commit subjects", briefing=True) == ""


def test_every_id_expands_with_the_tool_that_the_block_names(hooks, teammate, lesson):
    own = hooks.save(f"I debug a {PROMPT} by hand.", "user", project=private_project(hooks.person))
    block = hooks.block(PROMPT)
    [tool], ids = re.findall(r"memory\.\w+", block), re.findall(r"\[(\w+)\]", block)
    expanded = Agent(hooks.secret, "/mcp/app").call(tool, ids=ids)["memories"]
    assert {row["content"] for row in expanded} == {own.content, LESSON}
    Agent(teammate.secret, "/mcp/app").refusal(tool, ids=[own.id])


def test_a_touched_file_brings_what_cites_it_once(hooks):
    by_path = hooks.save("hooks/replay.py must not decode the body.")
    by_name = hooks.save("Keep replay.py free of imports from views.")
    hooks.save("The copy in legacy/replay.py is dead, as is replay.pyc.")
    block = hooks.block(moment="file", files=["src/hooks/replay.py"])
    assert re.findall(r"\[(\w+)\]", block) == [by_path.id, by_name.id]
    assert hooks.block(moment="file", files=["src/hooks/replay.py", "", "a\0/b.py"]) == ""


def test_a_risky_command_brings_its_rule_every_time(hooks):
    rule = hooks.save("Never force-push to main.", "feedback")
    hooks.save("Name git branches after their ticket.", "feedback")
    for _ in range(2):
        block = hooks.block(moment="command", command="git push --force origin main")
        assert block.splitlines()[3:-1] == [f"- [{rule.id}] {rule.content}"]
    assert hooks.block(moment="command", command="rm -rf build") == ""


def test_a_failure_brings_the_known_fix(hooks, lesson):
    fix = hooks.save("ImportError: libmagic missing means installing libmagic1.", "procedural")
    block = hooks.block("ImportError: libmagic missing", "failure", command="make test")
    assert re.findall(r"\[(\w+)\]", block) == [fix.id]


def test_a_subagent_gets_pins_rules_and_matches_in_a_small_block(hooks, lesson, project):
    pins.pin_text(hooks.actor, project, "Leave vendor/ alone")
    for number in range(12):
        hooks.save(f"Rule {number}: " + "be brief. " * 20, "feedback")
    block = hooks.block(PROMPT, "subagent")
    assert all(part in block for part in ("Leave vendor/", "Rule 11", LESSON))
    assert len(block.encode()) <= 2_400


def test_recall_only_reads_and_takes_few_queries(hooks, lesson):
    hooks.recall(PROMPT)
    with CaptureQueriesContext(connection) as queries:
        hooks.recall(PROMPT)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert len(queries) <= 12


def test_recall_does_not_wait_for_a_writer(hooks, lesson, project):
    locked, answered = threading.Event(), threading.Event()
    waited_out = []

    def write():
        with writing_to(project):
            locked.set()
            waited_out.append(not answered.wait(20))
        connection.close()

    writer = threading.Thread(target=write)
    writer.start()
    locked.wait()
    block = hooks.block(PROMPT, briefing=True)
    answered.set()
    writer.join()
    assert (LESSON in block, waited_out) == (True, [False])


def test_a_reader_may_recall_and_an_outsider_may_not(project, lesson, outsider):
    assert LESSON in Hooks(project, read_only=True).block(PROMPT)
    assert outsider.post("recall", {"moment": "prompt", "text": PROMPT}).status_code == 403


@pytest.mark.parametrize(
    ("body", "cause"),
    [({}, "moment"), ({"moment": "prompt", "budget": -1}, "budget"), ([], "body")],
)
def test_a_bad_request_names_its_cause(hooks, body, cause):
    response = hooks.post("recall", body)
    assert (response.status_code, response.json()["message"].split(":")[0]) == (400, cause)
