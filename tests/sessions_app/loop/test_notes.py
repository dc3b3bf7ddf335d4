"""Pins, handoffs and checkpoints, through their tools."""

import pytest

from memories import journal, proposals
from memories.models import JournalEntry, Memory, Project, Proposal
from sessions_app.models import Session
from tests.agent import Agent
from tests.hooks import SESSION, Hooks, event


def agent_of(hooks, **headers):
    return Agent(hooks.secret, f"/mcp/{hooks.slug}", **headers)


@pytest.fixture
def agent(hooks):
    return agent_of(hooks, **{"X-Rembric-Session": SESSION})


def pinned(agent):
    return [row["text"] for row in agent.call("memory.notes")["pins"]]


def undo(operator, action):
    journal.undo(operator, JournalEntry.objects.filter(action=action).latest("id"))


def test_a_memory_is_pinned_once_and_its_successor_inherits_the_pin(agent):
    old = agent.save("Port is 80", topic_key="port")
    reply = agent.call("memory.pin", id=old, pinned=True)
    counts = {"pinnedCount": 1, "pinnedMax": 10}
    assert reply == {"ok": True, "id": old, "pinned": True, "changed": True, **counts}
    assert not agent.call("memory.pin", id=old, pinned=True)["changed"]

    new = agent.save("Port is 443", topic_key="port")
    assert pinned(agent) == ["Port is 443"]
    assert agent.refusal("memory.pin", id=old, pinned=True)["code"] == "conflict"
    assert agent.call("memory.pin", id=new, pinned=False)["pinnedCount"] == 0


def test_the_limits_name_what_is_pinned(agent):
    for number in range(10):
        agent.call("memory.pin", id=agent.save(f"Fact {number}"))
    for number in range(5):
        agent.call("memory.pin", text=f"Line {number}")
    for arguments, count in (({"id": agent.save("One more")}, 10), ({"text": "One more"}, 5)):
        refusal = agent.refusal("memory.pin", **arguments)
        assert (refusal["code"], len(refusal["pinned"])) == ("pin_limit_reached", count)
    assert not agent.call("memory.pin", text=" Line\n0 ")["changed"]
    assert agent.call("memory.pin", text="One more", scope="conversation")["changed"]


def test_the_bridges_headers_are_a_pins_defaults(hooks):
    headers = {"X-Rembric-Pin-Scope": "branch", "X-Rembric-Branch": "fix/caf%C3%A9"}
    assert agent_of(hooks, **headers).call("memory.pin", text="No new tables")["scope"] == "branch"
    assert "No new tables" in hooks.block("ok", branch="fix/café")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either id or text"),
        ({"text": "x", "pinned": False}, "give the id"),
        ({"text": " "}, "blank"),
        ({"text": "x" * 201}, "200"),
        ({"text": "x", "scope": "branch"}, "name the branch"),
        ({"text": "x", "scope": "conversation"}, "name the conversation"),
        ({"id": "nothing"}, "no memory"),
    ],
)
def test_a_bad_pin_names_its_cause(hooks, arguments, cause):
    assert cause in agent_of(hooks).refusal("memory.pin", **arguments)["message"]


def test_a_conversations_pin_is_its_persons_with_any_token(hooks, teammate, project):
    hooks.send(event("session_start"))
    asked = {"text": "Dry runs only", "scope": "conversation", "sessionId": SESSION}
    pin = agent_of(Hooks(project)).call("memory.pin", **asked)
    assert "Dry runs only" in hooks.block("ok")

    other = agent_of(teammate)
    assert pinned(other) == []
    assert other.refusal("memory.pin", **asked)["code"] == "session_not_found"
    assert other.refusal("memory.pin", id=pin["id"], pinned=False)["code"] == "not_found"
    hooks.send(event("session_end"))
    assert pinned(agent_of(hooks)) == []


def test_pinning_and_unpinning_can_be_undone(agent, operator):
    pin = agent.call("memory.pin", text="Leave vendor/ alone")
    agent.call("memory.pin", id=pin["id"], pinned=False)
    undo(operator, "pin_clear")
    assert pinned(agent) == ["Leave vendor/ alone"]
    agent.call("memory.pin", id=agent.save("Port is 80"))
    undo(operator, "pin_add")
    undo(operator, "memory_pin")
    assert pinned(agent) == []
    assert Memory.objects.get().is_active


def test_a_handoff_is_open_until_it_is_answered(agent, hooks, teammate, operator):
    hooks.send(event("session_start"))
    asked = {"content": "Review the export", "to": "codex", "action": "review"}
    handoff = agent.call("memory.handoff", **asked)["id"]
    assert agent.call("memory.handoff", **asked)["id"] == handoff
    assert Session.objects.not_empty().exists()

    other = agent_of(teammate)
    assert asked.items() <= other.call("memory.notes")["handoffs"][0].items()
    other.call("memory.handoff_answer", id=handoff, verdict="block", comments="It leaks.")
    notes = agent.call("memory.notes")
    assert (notes["handoffs"], notes["answered"][0]["comments"]) == ([], "It leaks.")
    again = other.refusal("memory.handoff_answer", id=handoff, verdict="approve")
    assert again["code"] == "handoff_closed"

    undo(operator, "handoff_answer")
    assert agent.call("memory.notes")["handoffsTotal"] == 1
    undo(operator, "handoff_leave")
    assert agent.call("memory.notes")["handoffsTotal"] == 0


def test_a_handoff_cannot_be_answered_from_another_project(agent, other_project):
    handoff = agent.call("memory.handoff", content="Review the export")["id"]
    elsewhere = agent_of(Hooks(other_project))
    refusal = elsewhere.refusal("memory.handoff_answer", id=handoff, verdict="block")
    assert refusal["code"] == "not_found"


def test_a_checkpoint_is_its_owners_alone(agent, hooks, teammate):
    hooks.send(event("session_start"))
    agent.call("memory.checkpoint", text="The header is next", label="CSV")
    [row] = agent.call("memory.notes")["checkpoints"]
    assert (row["text"], row["label"], row["sessionId"]) == ("The header is next", "CSV", SESSION)
    assert agent_of(teammate).call("memory.notes")["checkpoints"] == []
    assert Session.objects.not_empty().exists()
    assert "The header is next" in hooks.block("hi", session="session-0002", briefing=True)


def test_the_approval_policy_holds_what_others_would_be_shown(agent, hooks, teammate, operator):
    handoff = agent.call("memory.handoff", content="Review the export")["id"]
    Project.objects.update(requires_approval=True)
    held = [
        agent.call("memory.pin", text="Leave vendor/ alone"),
        agent.call("memory.handoff", content="Deploy the export"),
        agent.call("memory.handoff_answer", id=handoff, verdict="block", comments="It leaks."),
    ]
    assert {reply["status"] for reply in held} == {"held"}
    [result] = hooks.send(event("remember", text="Use pnpm.", type="feedback"))
    assert (result["status"], "proposalId" in result) == ("stored", True)
    assert "id" in agent.call("memory.checkpoint", text="Mine alone")
    assert "id" in agent.call("memory.pin", text="Mine too", scope="conversation")

    def shown():
        block = teammate.block("hi", session="session-0002", briefing=True, seen=[])
        return [word for word in ("vendor", "Deploy", "Review", "pnpm") if word in block]

    assert shown() == ["Review"]
    for proposal in Proposal.objects.all():
        proposals.approve(operator, proposal)
    assert shown() == ["vendor", "Deploy", "pnpm"]
