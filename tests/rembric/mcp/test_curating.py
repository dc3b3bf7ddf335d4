"""Judging, confirming and archiving, and a person's undo of each."""

import json

import pytest

from memories import journal
from memories.errors import Conflict
from memories.models import Change, JournalEntry, Relation


@pytest.fixture
def pair(agent, project):
    old, new = agent.save("Port is 80"), agent.save("Listen on 443 only")
    relation, _ = Relation.objects.get_or_create(project=project, source_id=new, target_id=old)
    return old, new, relation.id


@pytest.fixture
def undo(operator):
    def undo_latest(action):
        entry = JournalEntry.objects.filter(action=action).latest("created_at", "id")
        return journal.undo(operator, entry)

    return undo_latest


def verdict(judgment, relation):
    return {"judgmentId": judgment, "relation": relation}


def test_a_near_copy_becomes_a_pending_judgment(agent):
    text = "The staging cluster is deployed by the release script every week on "
    old = agent.save(text + "Monday", title="Deploy day")
    saved = agent.call("memory.save", type="project", title="Deploy day", content=text + "Friday")
    [candidate] = saved["candidates"]
    assert (candidate["targetId"], saved["judgmentRequired"]) == (old, True)
    assert agent.get(old)["relations"] == [
        {
            "kind": "pending_conflict",
            "targetId": saved["id"],
            "status": "pending",
            "judgmentId": candidate["judgmentId"],
        }
    ]


def test_each_judgment_stands_alone(agent, pair):
    old, new, judgment = pair
    judgments = [verdict(key, "supersedes") for key in ("gone", judgment, judgment)]
    results = agent.call("memory.judge_batch", judgments=judgments)["results"]
    assert [result.get("code") for result in results] == ["not_found", None, "conflict"]
    assert agent.get(old)["head"]["id"] == new
    failed = agent.refusal("memory.judge_batch", judgments=judgments)
    assert (failed["code"], len(failed["results"])) == ("batch_failed", 3)


def test_one_malformed_judgment_refuses_them_all(agent, pair):
    judgments = [verdict(pair[2], "related"), verdict(pair[2], "related") | {"note": "x"}]
    assert "judgments.1.note" in agent.refusal("memory.judge_batch", judgments=judgments)["message"]
    assert Relation.objects.pending().exists()


def test_a_false_alarm_is_hidden(agent, pair):
    agent.call("memory.judge_batch", judgments=json.dumps([verdict(pair[2], "not_conflict")]))
    assert agent.get(pair[0])["relations"] == []


def test_changing_a_verdict_brings_the_memory_back(agent, pair):
    old, new, judgment = pair
    ends = {"memoryIdA": new, "memoryIdB": old, "confidence": 1}
    for relation, status in [("supersedes", "superseded")] * 2 + [("scoped", "active")]:
        assert agent.call("memory.compare", **ends, relation=relation)["judgmentId"] == judgment
        assert agent.get(old)["status"] == status
    assert agent.get(new)["replaces"] == []
    agent.call("memory.archive", id=old)
    assert agent.refusal("memory.compare", **ends, relation="supersedes")["code"] == "conflict"


def test_confirmations_go_to_the_head_all_or_none(agent):
    old, head = (agent.save(text, topic_key="port") for text in ("Port 80", "Port 443"))
    assert agent.refusal("memory.confirm_batch", ids=[old, "gone"])["code"] == "not_found"
    refusal = agent.refusal("memory.confirm_batch", ids=[old], verdict="refute", reason=" ")
    assert refusal["code"] == "invalid_input"

    agent.call("memory.confirm_batch", ids=[old], verdict="refute", reason="It moved.")
    [row] = agent.call("memory.search", query="port")["memories"]
    assert (row["reviewState"], row["refuted"]) == ("needs_review", True)
    assert agent.call("memory.context")["recentMemories"][0]["refuted"]

    assert agent.call("memory.confirm_batch", ids=[head, head])["confirmed"] == 1
    row = agent.get(head)
    assert (row["reviewState"], row["confirmationCount"]) == ("fresh", 1)


def test_an_archive_can_be_undone_once(agent, undo):
    saved = agent.save("Port is 80")
    agent.call("memory.archive", id=saved)
    assert agent.find("port") == []
    assert agent.refusal("memory.archive", id=saved)["code"] == "conflict"
    undo("memory_archive")
    assert agent.find("port") == [saved]
    with pytest.raises(Conflict):
        undo("memory_archive")


def test_undoing_a_topic_save_restores_what_it_replaced(agent, undo):
    old, new = (agent.save(text, topic_key="port") for text in ("Port 80", "Port 443"))
    assert undo("memory_save").skipped == []
    assert agent.find("port") == [old]
    assert (agent.get(new)["status"], agent.get(old)["relations"]) == ("archived", [])


def test_an_undo_never_makes_two_holders_of_a_key(agent, undo):
    agent.call("memory.archive", id=agent.save("Port 80", topic_key="port"))
    holder = agent.save("Port 443", topic_key="port")
    with pytest.raises(Conflict, match="topic key"):
        undo("memory_archive")
    assert agent.find("port") == [holder]


def test_undoing_a_verdict_and_a_refutation(agent, pair, undo):
    old, new, judgment = pair
    agent.call("memory.judge_batch", judgments=[verdict(judgment, "supersedes")])
    agent.call("memory.confirm_batch", ids=[new], verdict="refute", reason="No.")
    undo("judgment_verdict")
    undo("memory_refute")
    assert agent.get(old)["status"] == "active"
    assert agent.get(new)["reviewState"] == "fresh"
    assert Relation.objects.pending().get().id == judgment


def test_the_journal_holds_no_text(agent, pair):
    agent.call("memory.judge_batch", judgments=[verdict(pair[2], "related") | {"reason": "Port"}])
    agent.call("memory.session_start")
    agent.call("memory.session_summary", summary="Port work", title="Port")
    assert "Port" not in str([*JournalEntry.objects.values(), *Change.objects.values()])
