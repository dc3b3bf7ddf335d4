import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories import limits
from memories.governance.erasure import erase
from memories.models import Memory
from rembric.mcp.registry import TOOLS
from rembric_client.redaction import redact

FACT = {"type": "project", "title": "Deploys", "content": "We deploy on Mondays."}


def test_a_save_comes_back_whole(agent, project):
    content = "Retry C:\\Users\\dev\\new folder\\run.ps1, then src/net/retry.py for PROJ-12.\r\n"
    saved = agent.call(
        "memory.save",
        **FACT | {"content": content},
        tags=["Node.js", "CI"],
        occurredAt="2026-05-01",
    )
    assert (saved["status"], saved["candidates"], saved["judgmentRequired"]) == (
        "active",
        [],
        False,
    )
    row = agent.get(saved["id"])
    assert (row["content"], row["tags"]) == (content, ["node-js", "ci"])
    assert (row["projectId"], row["createdAt"]) == (project.id, saved["createdAt"])
    assert row["occurredAt"] == "2026-05-01T00:00:00.000Z"
    assert {"kind": "path", "value": "src/net/retry.py"} in row["entities"]
    assert agent.find(entity="PROJ-12") == [saved["id"]]


def test_an_identical_save_returns_the_first(agent):
    first = agent.call("memory.save", **FACT)
    again = agent.call("memory.save", **FACT)
    assert (again["id"], again["duplicate"]) == (first["id"], True)
    agent.call("memory.archive", id=first["id"])
    assert "duplicate" not in agent.call("memory.save", **FACT)


def test_a_topic_key_makes_a_chain(agent):
    ids = [agent.save(f"Deploy in week {n}", topic_key=" deploy/day ") for n in range(12)]
    last = agent.call("memory.save", **FACT, topic_key="deploy/day")
    assert last["superseded"] == [ids[-1]]
    assert last["candidates"] == []
    oldest, newest = agent.get(ids[0]), agent.get(last["id"])
    assert (oldest["status"], oldest["head"]["id"]) == ("superseded", last["id"])
    assert "reviewState" not in oldest
    assert [each["kind"] for each in oldest["relations"]] == ["superseded_by"]
    assert newest["replaces"] == [ids[-1]]
    assert [each["id"] for each in newest["predecessors"]] == ids[:1:-1]
    assert newest["truncated"]
    assert len(agent.find(topic_key="deploy/day", limit=50)) == 13
    assert agent.find("deploy") == [last["id"]]


def test_secrets_never_reach_the_database(agent):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    agent.save(f"Use {key} <private>at home</private>", title=f"Key {key}", topic_key=f"k/{key}")
    stored = str(Memory.objects.values().get())
    assert key not in stored
    assert "at home" not in stored


@pytest.mark.parametrize("tags", ['["a-b","c"]', "a-b, c", ["a-b", "c"]])
def test_lists_and_numbers_may_come_as_strings(agent, tags):
    saved = agent.save("One", tags=tags, topic_key=None)
    agent.save("Two")
    assert agent.get(saved)["tags"] == ["a-b", "c"]
    assert agent.call("memory.search", limit="1", across_projects="false")["count"] == 1


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"type": "note"}, "type"),
        ({"title": "x" * 101}, "title"),
        ({"title": " \n"}, "title"),
        ({"title": 5}, "title"),
        ({"content": None}, "content"),
        ({"content": "\0"}, "content"),
        ({"content": "x" * (limits.MEMORY_CONTENT + 1)}, "100,000"),
        ({"tags": ["!!!"]}, "tags"),
        ({"tags": ["a"] * 65}, "tags"),
        ({"tags": [{}] * 60}, "tags"),
        ({"occurredAt": "last week"}, "occurredAt"),
        ({"occurredAt": "0001-01-01T00:00:00+14:00"}, "occurredAt"),
        ({"scope": "global"}, "scope"),
        ({"scope": None}, "scope"),
        ({"session_id": "abc"}, "session_id"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_names_its_cause_and_writes_nothing(agent, changes, named):
    refusal = agent.refusal("memory.save", **FACT | changes)
    assert refusal["code"] == "invalid_input"
    assert named in refusal["message"]
    assert len(refusal["message"]) < 400
    assert not Memory.objects.exists()


def test_half_an_emoji_is_repaired(agent):
    assert agent.get(agent.save("Ship it \ud83d"))["content"] == "Ship it \ufffd"


def test_passive_capture(agent):
    text = "Done.\n\n### key learnings:\n1. Caches lie.\n- Clocks drift.\n\n## Next\n- Not this."
    captured = agent.call("memory.capture_passive", text=text, tags=["ops"])
    rows = [agent.get(key) for key in captured["ids"]]
    assert [(row["title"], row["type"], row["tags"]) for row in rows] == [
        ("Caches lie.", "reference", ["ops"]),
        ("Clocks drift.", "reference", ["ops"]),
    ]
    again = agent.call("memory.capture_passive", text=text)
    assert (again["saved"], again["skipped"]) == (0, 2)
    assert "reason" in agent.call("memory.capture_passive", text="Nothing here.")
    many = "## Key Learnings\n" + "".join(f"- Item {n}\n" for n in range(101))
    assert agent.refusal("memory.capture_passive", text=many)["code"] == "invalid_input"


def test_passive_capture_does_not_bring_back_erased_text(agent, operator):
    text = "## Key Learnings\n- The vault's code is under the desk."
    agent.call("memory.capture_passive", text=text)
    erase(operator, list(Memory.objects.all()))
    again = agent.call("memory.capture_passive", text=text)
    assert (again["saved"], again["skipped"]) == (0, 1)


def test_a_suggested_key_says_what_is_taken(agent):
    holder = agent.save("Mondays", topic_key="decision/deploy-day")
    agent.save("Exceptions", topic_key="decision/deploy-day-exceptions")
    found = agent.call("memory.suggest_topic_key", type="project", title="The deploy day")
    assert (found["topic_key"], found["occupantId"]) == ("decision/deploy-day", holder)
    assert found["nearby"] == [
        {"topicKey": "decision/deploy-day-exceptions", "title": "Exceptions"}
    ]
    assert agent.call("memory.suggest_topic_key", type="user", title="日本")["topic_key"] is None


ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=200)
WORD = st.text("bcdfghjklmnpqrstvwxzéñßжяλ", min_size=6, max_size=12) | st.text(
    "日本語設定検索한국어", min_size=3, max_size=6
)


@settings(max_examples=40)
@given(before=ANY_TEXT, word=WORD, after=ANY_TEXT)
def test_whatever_is_saved_comes_back_and_can_be_found(agent, before, word, after):
    content = f"{before} {word} {after}"
    saved = agent.save(content, title="Note")
    assert agent.get(saved)["content"] == redact(content)
    assert saved in agent.find(word, limit=200)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=12)
    | st.sampled_from(["\0", "\ud83d", "user", "related", "2026-01-01T00:00:00Z", "[1]", '"*']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.mark.slow
@settings(max_examples=250)
@given(data=st.data())
def test_no_arguments_make_a_tool_fail_unexpectedly(agent, data):
    tool = data.draw(st.sampled_from(sorted(TOOLS)))
    schema = TOOLS[tool].input_schema
    required = dict.fromkeys(schema.get("required", ()), JSON)
    optional = {name: JSON for name in schema["properties"] if name not in required}
    _, payload = agent.attempt(
        tool, **data.draw(st.fixed_dictionaries(required, optional=optional))
    )
    assert "errorId" not in str(payload)


def test_a_write_says_when_something_was_removed(agent):
    secret = "gl" + "rt-" + "aB3x" * 5
    saved = agent.call("memory.save", type="project", title="CI", content=f"{secret} <private>x")
    assert saved["redacted"].endswith(": gitlab_token, private.")
    assert "gitlab_token" in agent.call("memory.handoff", content=f"Use {secret}")["redacted"]
    assert "redacted" not in agent.call("memory.save", type="project", title="A", content="Plain")
