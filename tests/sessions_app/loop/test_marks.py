"""What a match is shown with: the line that matched, and what contradicts it."""

from datetime import timedelta

import pytest

from memories import clock
from memories.models import JournalEntry, Memory, Relation
from sessions_app import hints
from sessions_app.models import Session
from tests.agent import Agent
from tests.hooks import event

RULES = "".join(
    f"- Module {n} keeps its functions short and its imports sorted.\n" for n in range(20)
)


def test_a_long_memory_shows_the_line_that_matched_and_later_another(hooks):
    hooks.save(f"{RULES}- Never delete invoice rows.\n{RULES}- Kiwis ship chilled.", title="Notes")
    assert "Never delete invoice rows" in hooks.block("delete the duplicate invoice rows")
    assert "Never delete" not in hooks.block("delete the duplicate invoice rows")
    assert "Kiwis ship chilled" in hooks.block("how do kiwis ship?")


@pytest.mark.parametrize(
    ("verdict", "mark"),
    [({}, "may conflict"), ({"verb": "conflicts_with", "status": "judged"}, "conflicts")],
)
def test_memories_in_dispute_are_marked_and_dated(hooks, verdict, mark):
    old = hooks.save("Order data is stored in MySQL.", occurred_at=clock.now() - timedelta(400))
    new = hooks.save("Order data is stored in PostgreSQL.")
    Relation.objects.update(**verdict) if verdict else None

    block = hooks.block("where is order data stored?")

    assert f"({mark} with [{old.id}] from {old.occurred_at:%Y-%m-%d})" in block
    assert f"[{old.id}] (from {old.occurred_at:%Y-%m-%d}) ({mark} with [{new.id}]" in block
    Memory.objects.filter(id=old.id).update(status="archived")
    assert mark not in hooks.block("where is order data stored?", seen=[]).split(new.id)[-1][:30]


def test_hints_leave_out_what_is_shelved_and_what_a_program_wrote(hooks):
    memory = hooks.save("Rounding happens in billing/vat.py.")
    hooks.send(event("session_start"))
    session = Session.objects.get()
    assert not hints.prompt_hints(session, "<task-notification>billing/vat.py</task-notification>")
    Memory.objects.filter(id=memory.id).update(shelved_at=clock.now())
    assert hints.prompt_hints(session, "see billing/vat.py") == []
    assert hints.file_hint(session, "billing/vat.py").lines == []


def test_the_person_hears_once_what_decay_took(hooks, project):
    entry = JournalEntry.objects.create(project=project, action="memory_decay", actor_kind="system")
    entry.changes.create(kind="memory", subject_id="a")
    assert "1 unused memory archived" in hooks.recall("hi", briefing=True)["notice"]
    at = {"at": int(clock.now().timestamp() * 1000) + 5}
    hooks.send(event("prompt", text="hi", envelope=at), event("reply", text="Hi", envelope=at))
    assert "archived" not in hooks.recall("hi", briefing=True, session="session-0002")["notice"]


def test_a_search_can_be_brief_says_where_it_goes_on_and_takes_tags_as_typed(hooks):
    for number in range(10):
        hooks.save(f"{RULES}- Kiwi {number} ships chilled.", title=f"N{number}", tags=["CI/CD"])
    agent = Agent(hooks.secret, "/mcp/app")

    found = agent.call("memory.search", query="kiwi chilled", brief=True, tag="CI/CD")

    assert found["nextOffset"] == 8
    assert all("ships chilled" in row["content"][:350] for row in found["memories"])
    assert "relations" not in found["memories"][0]
    assert "nextOffset" not in agent.call("memory.search", query="kiwi chilled", offset=8)
    assert agent.call("memory.search", tag="Ci/Cd", limit=9)["nextOffset"] == 9


def test_a_file_and_a_command_get_the_line_about_them(hooks):
    lines = f"{RULES}- Round once in billing/vat.py.\n{RULES}- Never git push --force."
    hooks.save(lines, "feedback", title="Notes")
    assert "Round once" in hooks.block(moment="file", files=["billing/vat.py"])
    assert "Never git push" in hooks.block(moment="command", command="git push --force")


def test_hints_mark_a_conflict(hooks):
    for store in ("MySQL", "PostgreSQL"):
        hooks.save(f"Order data in shop/db.py is stored in {store}.")
    Relation.objects.update(verb="conflicts_with", status="judged")
    hooks.send(event("session_start"))
    session = Session.objects.get()
    assert hints.prompt_hints(session, "see shop/db.py")[0].count("conflicts with") == 2
    assert "".join(hints.file_hint(session, "shop/db.py").lines).count("conflicts with") == 2
