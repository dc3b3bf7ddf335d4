"""open-mem's ten tools."""

import json

import pytest

from memories import limits
from memories.models import Memory
from tests.agent import Agent, mint

FIX = {
    "title": "Retry webhooks",
    "type": "bugfix",
    "narrative": "Webhooks are retried with backoff.",
    "concepts": ["webhooks"],
    "importance": 5,
}


def data(agent, tool, **arguments):
    result = agent.call(tool, **arguments)
    assert result["error"] is None
    return result["data"]


def create(agent, **changes):
    return data(agent, "mem-create", **FIX | changes)["observation"]


def found(agent, query, **arguments):
    results = data(agent, "mem-find", query=query, **arguments)["results"]
    return [each["observation"]["id"] for each in results]


def test_only_that_address_lists_them(agent, administrator):
    def listed(path):
        reply = Agent(mint(administrator), path).request("tools/list").json()
        return {tool["name"] for tool in reply["result"]["tools"]}

    verbs = "find create history get export import maintenance revise remove help"
    assert listed("/mcp/app?tools=open-mem") == {f"mem-{verb}" for verb in verbs.split()}
    assert not any(name.startswith("mem-") for name in listed("/mcp/app"))


def test_an_observation_comes_back_as_it_went_in_and_is_an_ordinary_memory(agent):
    saved = create(agent, files=["src/hooks.py", "docs/a, b.md"])

    assert saved.items() >= FIX.items()
    assert saved["filesModified"] == ["src/hooks.py", "docs/a, b.md"]
    assert data(agent, "mem-get", ids=[saved["id"], "unknown"]) == {"observations": [saved]}
    assert agent.get(saved["id"])["type"] == "procedural"
    assert agent.find(entity="src/hooks.py") == [saved["id"]]


def test_a_long_title_is_kept_in_the_text(agent):
    title = "word " * 40 + "end"
    assert create(agent, title=title)["narrative"].startswith(title)


def test_find_takes_several_types_and_the_users_scope(agent):
    kinds = ("bugfix", "feature", "change")
    fix, feature, _ = (create(agent, type=kind, title=f"Webhook {kind}")["id"] for kind in kinds)
    own = create(agent, scope="user", narrative="I like my webhooks signed.")

    assert set(found(agent, "webhooks", types=["bugfix", "feature"])) == {fix, feature}
    assert (own["scope"], found(agent, "webhooks", scope="user")) == ("user", [own["id"]])
    assert len(found(agent, "webhooks")) == 3
    assert len(found(agent, "webhooks", scope="all")) == 4


def test_revising_supersedes_and_removing_archives(agent):
    rule = agent.save("Never push to main.", type="feedback", topic_key="git/push")

    revised = data(agent, "mem-revise", id=rule, narrative="Never push to main or release.")
    new = agent.get(revised["newId"])
    assert (new["type"], new["topicKey"], new["replaces"]) == ("feedback", "git/push", [rule])
    assert data(agent, "mem-remove", id=new["id"]) == {"id": new["id"], "tombstoned": True}
    assert data(agent, "mem-get", ids=[rule, new["id"]]) == {"observations": []}
    assert Memory.objects.count() == 2


def test_history_by_session_and_by_anchor(agent):
    agent.connect()
    session = agent.call("memory.session_start")["sessionId"]
    ids = [create(agent, title=f"Step {number}")["id"] for number in range(4)]

    def shown(**arguments):
        [item] = data(agent, "mem-history", **arguments)["items"]
        assert item["session"]["id"] == session
        return [each["id"] for each in item["observations"]]

    assert shown() == []
    assert shown(sessionId=session) == ids
    assert shown(anchor=ids[2], depthBefore=1, depthAfter=0) == ids[1:3]


def test_an_export_imports_elsewhere_once(agent, administrator, other_project):
    create(agent, files=["a.py"])
    create(agent, type="decision", title="One queue")
    exported = agent.call("mem-export")
    other = Agent(mint(administrator), "/mcp/other")

    def imported(into, **options):
        return data(into, "mem-import", payload=json.dumps(exported), **options)["imported"]

    def contents(result):
        return [each | {"id": ""} for each in result["data"]["payload"]["observations"]]

    assert [imported(other), imported(other), imported(agent)] == [2, 0, 0]
    assert contents(other.call("mem-export")) == contents(exported)
    assert imported(agent, mode="replace") == 2
    assert len(contents(agent.call("mem-export"))) == 2
    assert agent.call("mem-export", limit=1)["meta"]["truncated"]


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "cause"),
    [
        ("mem-create", FIX | {"type": "idea"}, "VALIDATION_ERROR", "type"),
        ("mem-revise", {"id": "nothing"}, "NOT_FOUND", "nothing"),
        ("mem-import", {"payload": "{"}, "VALIDATION_ERROR", "JSON"),
        ("mem-import", {"payload": "[]"}, "VALIDATION_ERROR", "observations"),
        (
            "mem-import",
            {"payload": json.dumps({"observations": [FIX, 7]})},
            "VALIDATION_ERROR",
            "observations[1]",
        ),
        (
            "mem-import",
            {"payload": json.dumps({"observations": [{}] * (limits.OPEN_MEM_BATCH + 1)})},
            "VALIDATION_ERROR",
            "rembric import",
        ),
        ("mem-maintenance", {"action": "folderContextPurge"}, "CONFLICT", "rembric mcp"),
    ],
)
def test_a_refusal_is_in_open_mems_envelope(agent, tool, arguments, code, cause):
    refusal = agent.refusal(tool, **arguments)

    assert (refusal["data"], refusal["error"]["code"]) == (None, code)
    assert cause in refusal["error"]["message"]
    assert not Memory.objects.exists()
