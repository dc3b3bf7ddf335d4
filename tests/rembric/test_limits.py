"""Each limit holds at its stated value, and its refusal names the field and that value."""

import pytest

from memories import limits
from memories.models import Memory

DRAFT = {"type": "project", "title": "Port", "content": "It is 8080."}
CASES = [
    ("memory.save", DRAFT, "title", limits.TITLE),
    ("memory.save", DRAFT, "content", limits.MEMORY_CONTENT),
    ("memory.save", DRAFT, "topic_key", limits.TOPIC_KEY),
    ("memory.capture_passive", {}, "text", limits.PASSIVE_TEXT),
    ("memory.suggest_topic_key", {"type": "project"}, "title", limits.SUGGESTION_TITLE),
    ("memory.suggest_topic_key", {"type": "project"}, "content", limits.SUGGESTION_CONTENT),
    ("memory.save_prompt", {"title": "Review"}, "content", limits.PROMPT_CONTENT),
    ("memory.session_start", {}, "description", limits.SESSION_DESCRIPTION),
    ("memory.session_start", {}, "agent", limits.NAME),
    ("memory.pin", {}, "text", limits.PIN_TEXT),
    ("memory.handoff", {}, "content", limits.HANDOFF),
    ("memory.checkpoint", {}, "text", limits.CHECKPOINT),
]


def assert_names(refusal, field, limit):
    assert refusal["code"] == "invalid_input"
    assert field in refusal["message"]
    assert str(limit) in refusal["message"].replace(",", "")
    assert len(refusal["message"]) < 300


@pytest.mark.parametrize(("tool", "others", "field", "limit"), CASES)
def test_a_text_may_reach_its_limit_and_no_further(agent, tool, others, field, limit):
    assert_names(agent.refusal(tool, **others | {field: "x" * (limit + 1)}), field, limit)
    assert not Memory.objects.exists()

    agent.call(tool, **others | {field: "x" * limit})


@pytest.mark.parametrize(
    ("tool", "arguments", "field", "limit"),
    [
        ("memory.save", DRAFT | {"tags": ["x" * 101]}, "tags", limits.TAG),
        ("memory.save", DRAFT | {"tags": [f"t{n}" for n in range(65)]}, "tags", limits.TAGS),
        ("memory.get_batch", {"ids": ["x" * 256]}, "ids", limits.ID),
        ("memory.archive", {"id": "x" * 256}, "id", limits.ID),
        ("memory.save", DRAFT | {"sessionId": "x" * 256}, "sessionId", limits.ID),
        ("memory.search", {"limit": 201}, "limit", limits.SEARCH_PAGE),
        ("memory.context", {"memories": 101}, "memories", limits.CONTEXT_MEMORIES),
    ],
)
def test_too_many_are_refused_by_name(agent, tool, arguments, field, limit):
    assert_names(agent.refusal(tool, **arguments), field, limit)
