"""What agents are told, through each interface, when a project's policy holds their write."""

import pytest
from jsonschema import Draft202012Validator

from memories import proposals
from memories.governance import erasure
from memories.models import Memory, Proposal, Relation
from sessions_app.models import Session
from tests.agent import Agent
from tests.api import SESSION, SESSION_ID, Caller

LEARNINGS = "## Key Learnings\n- The cache must be warmed before the first deploy of the day."


@pytest.fixture
def over_mcp(governed, minted):
    return Agent(minted.secret, "/mcp/app")


@pytest.fixture
def plugin(governed, administrator):
    caller = Caller(administrator, "plugin")
    caller.ok("/api/app/sessions", {"id": SESSION_ID})
    return caller


def test_each_tool_answers_held_within_its_schema(over_mcp, remember, operator):
    new, old = remember("New").id, remember("Old").id
    over_mcp.call("memory.session_start")
    pair = {"memoryIdA": new, "memoryIdB": old, "confidence": 1}
    calls = {
        "memory.save": {"type": "project", "title": "Queue", "content": "We use Redis."},
        "memory.capture_passive": {"text": LEARNINGS},
        "memory.save_prompt": {"title": "Review", "content": "Review the diff."},
        "memory.session_summary": {"summary": "## Goal\nShip"},
        "memory.confirm_batch": {"ids": [new], "verdict": "refute", "reason": "It moved."},
        "memory.compare": {"relation": "supersedes", **pair},
        "memory.archive": {"id": new},
    }
    for tool, arguments in calls.items():
        reply = over_mcp.call(tool, **arguments)
        assert reply["status"] == "held", tool
        assert Proposal.objects.pending().filter(id__in=reply["proposalIds"]).count() == 1
    assert (over_mcp.find("Redis"), Memory.objects.active().count()) == ([], 2)

    for proposal in Proposal.objects.order_by("id"):
        proposals.approve(operator, proposal)
    assert len(over_mcp.find("Redis")) == 1


def test_a_batch_of_verdicts_holds_only_those_that_need_it(over_mcp, governed, remember):
    a, b, c = (remember(title) for title in ("Apples", "Bricks", "Clouds"))
    pairs = [Relation.objects.create(project=governed, source=a, target=end) for end in (b, c)]
    judgments = [
        {"judgmentId": pair.id, "relation": verb}
        for pair, verb in zip(pairs, ["supersedes", "related"], strict=True)
    ]
    results = over_mcp.call("memory.judge_batch", judgments=judgments)["results"]
    assert [result["status"] for result in results] == ["held", "judged"]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("summary", {"summary": "Done", "final": True}),
        ("learnings", {"report": LEARNINGS}),
        ("turn", {"usedTools": True, "title": "Done"}),
        ("end", {"summary": "Done"}),
    ],
)
def test_each_route_answers_held_within_its_schema(plugin, route, body):
    reply = plugin.ok(f"{SESSION}/{route}", body)
    assert (reply["ok"], reply["status"]) == (True, "held")
    assert reply["proposalIds"] == [Proposal.objects.get().id]

    session = Session.objects.get()
    assert "Done" not in (session.summary, session.title)
    assert session.is_active == (route != "end")
    assert (session.last_turn_report_at is not None) == (route == "turn")

    document = plugin.client.get("/api/openapi.json").json()
    [path] = [item for name, item in document["paths"].items() if name.endswith(f"}}/{route}")]
    schema = path["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    Draft202012Validator(document | schema).validate(reply)


def test_a_rejected_title_does_not_return_with_every_turn(plugin, operator):
    turn = {"usedTools": True, "title": "Done"}
    plugin.ok(f"{SESSION}/turn", turn)
    proposals.reject(operator, Proposal.objects.get())
    plugin.ok(f"{SESSION}/turn", turn)
    assert not Proposal.objects.pending().exists()


def test_a_resent_report_does_not_bring_back_what_was_erased(plugin, operator):
    plugin.ok(f"{SESSION}/learnings", {"report": LEARNINGS})
    erasure.erase(operator, [Proposal.objects.get()])
    assert plugin.ok(f"{SESSION}/learnings", {"report": LEARNINGS})["saved"] == 0
    assert not Proposal.objects.exists()
