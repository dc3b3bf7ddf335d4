from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories import clock
from memories.models import Memory, Relation
from tests.agent import Agent, mint

LONG_AGO = "2020-01-01T00:00:00Z"


def relate(agent, a, b, relation, **more):
    return agent.call(
        "memory.compare", memoryIdA=a, memoryIdB=b, relation=relation, confidence=0.9, **more
    )


def test_listing_filters_and_trims(agent):
    tabs = agent.save("Prefers tabs in every language", type="user", tags=["style"])
    deploy = agent.save("Deploys go out on Mondays")
    assert agent.find() == [deploy, tabs]
    assert agent.find(type="user") == agent.find(tag="style") == agent.find(offset=1) == [tabs]
    assert agent.find(offset=10**30) == agent.find(status="archived") == []
    found = agent.call(
        "memory.search", query="tabs", snippet=8, fields=["content", "entities", "x"]
    )
    assert found["memories"] == [
        {
            "id": tabs,
            "type": "user",
            "title": "Prefers tabs in every language",
            "content": "Prefers…",
            "entities": [],
            "entitiesTotal": 0,
        }
    ]
    assert agent.call("memory.search", query="tabs")["memories"][0]["score"] > 0
    assert agent.call("memory.search", query="zebra")["abstained"]
    assert agent.refusal("memory.search", limit=200, relations_limit=21)["code"] == "invalid_input"


@pytest.mark.parametrize(
    "query", ['"tabs', "tabs AND (NOT", "tabs*:^-", "C:\\tabs\\", "tabs\0", "tabs \ud83d", "%tabs_"]
)
def test_operators_in_a_query_are_text(agent, query):
    saved = agent.save("Prefers tabs")
    assert agent.find(query) == [saved]


def test_relations_expand_one_hop(agent):
    a, b, c = (agent.save(text) for text in ("Port is 80", "Listen elsewhere", "Use TLS"))
    relate(agent, a, b, "conflicts_with", reason="r" * 500)
    relate(agent, c, a, "related")
    found = agent.call("memory.search", query="port", include_relations=True, relations_limit=1)
    [row] = found["memories"]
    assert (row["relationsTotal"], len(row["relations"][0]["reason"])) == (2, 350)
    assert [(r["id"], r["expandedFrom"], r["relationKind"]) for r in found["expanded"]] == [
        (b, a, "conflicts_with")
    ]
    assert len(agent.get(a)["relations"][0]["reason"]) == 500


def test_a_widened_search_names_projects_and_keeps_to_the_token(
    agent, administrator, project, other_project
):
    home = agent.save("Redis holds the cache")
    foreign = Agent(agent.secret, "/mcp/other").save("Redis holds the queue")
    wide = agent.call("memory.search", query="redis", across_projects=True)
    assert {row["id"]: row["projectSlug"] for row in wide["memories"]} == {
        home: "app",
        foreign: "other",
    }
    assert (wide["widened"], wide["searchedProjects"]) == (True, ["app", "default", "other"])

    limited = Agent(mint(administrator, [project]), "/mcp/app")
    narrow = limited.call("memory.search", query="redis", across_projects=True)
    assert narrow.pop("searchedProjects") == ["app"]
    assert narrow == limited.call("memory.search", query="redis")


def test_paging_serves_each_id_once_in_order(agent):
    stored = [agent.save(f"Fact number {n}") for n in range(9)]

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from([*stored, "gone", "lost"]), min_size=1), st.integers(1, 20))
    def check(ids, limit):
        distinct, offset, records, errors = list(dict.fromkeys(ids)), 0, [], []
        while offset is not None:
            succeeded, page = agent.attempt("memory.get_batch", ids=ids, limit=limit, offset=offset)
            assert succeeded == bool(page["memories"])
            assert succeeded or page["code"] == "not_found"
            assert len(page["memories"]) + len(page["errors"]) <= limit
            assert page["total"] == len(distinct)
            records += [row["id"] for row in page["memories"]]
            errors += [error["id"] for error in page["errors"]]
            offset = page["nextOffset"]
        assert records == [key for key in distinct if key in stored]
        assert errors == [key for key in distinct if key not in stored]

    check()


def test_a_period_is_half_open_and_pages_newest_first(agent):
    ids = [agent.save(f"Fact number {n}") for n in range(3)]
    for day, key in enumerate(ids, 1):
        Memory.objects.filter(id=key).update(created_at=f"2026-01-0{day}T00:00:00Z")
    period = {"from": "2026-01-01T02:00:00+02:00", "to": "2026-01-03T00:00:00Z", "limit": 1}
    pages = [agent.call("memory.get_batch", **period, offset=n) for n in range(3)]
    assert [([m["id"] for m in p["memories"]], p["nextOffset"]) for p in pages] == [
        ([ids[1]], 1),
        ([ids[0]], None),
        ([], None),
    ]


@pytest.mark.parametrize("tool", ["memory.get_batch", "memory.session_get_batch"])
def test_a_selection_is_checked_before_the_project(agent, tool):
    lost = Agent(agent.secret, "/mcp/nowhere")
    for selection in (
        {},
        {"ids": []},
        {"to": LONG_AGO},
        {"ids": ["a"], "from": LONG_AGO},
        {"ids": ["a"], "to": LONG_AGO},
        {"from": LONG_AGO, "to": LONG_AGO},
        {"from": "2020-01-01T00:00:00"},
    ):
        assert lost.refusal(tool, **selection)["code"] == "invalid_input", selection


def test_only_reading_whole_counts_as_seeing(agent):
    old, head = (agent.save(text, topic_key="port") for text in ("Port 80", "Port 443"))
    Memory.objects.update(last_seen_at=LONG_AGO)
    agent.find("port")
    agent.call("memory.context")
    assert agent.get(old)["lastSeenAt"].startswith("2020")
    assert {m.id for m in Memory.objects.filter(last_seen_at__year__gt=2020)} == {head}


def test_the_timeline_keeps_to_the_session_or_else_the_hours(agent):
    loose = [agent.save(f"Loose {n}") for n in range(2)]
    agent.call("memory.session_start")
    ids = [agent.save(f"Step {n}") for n in range(4)]
    Memory.objects.update(created_at=clock.now())
    around = agent.call("memory.timeline", memoryId=ids[2], before=5, after=1)
    assert [[row["id"] for row in around[side]] for side in ("before", "after")] == [
        ids[:2],
        ids[3:],
    ]
    assert agent.call("memory.timeline", memoryId=loose[0])["fallback"] == "time_window"
    assert agent.refusal("memory.timeline", memoryId=ids[0], before=50)["code"] == "invalid_input"


def test_context_gathers_what_needs_attention(agent, project):
    agent.call("memory.session_start", agent="codex")
    replaced = agent.save("Retry twice", topic_key="retry")
    retry = agent.save("Retries live in src/net/retry.py", topic_key="retry")
    overdue = agent.save("Backoff doubles each time")
    Memory.objects.filter(id=overdue).update(review_after=clock.now())
    pair = Relation.objects.create(project=project, source_id=overdue, target_id=retry)
    agent.call("memory.save_prompt", title="Review", content="p" * 400)
    agent.call("memory.session_summary", summary="## Goal\nRetries")

    context = agent.call("memory.context", focus="backoff in src/net/retry.py")
    first = context["relevantMemories"][0]
    assert (first["id"], first["via"]) == (retry, "entity")
    assert replaced not in [row["id"] for row in context["recentMemories"]]
    [session] = context["recentSessions"]
    assert (session["agent"], session["title"], session["summary"]) == (
        "codex",
        None,
        "## Goal\nRetries",
    )
    assert len(context["recentPrompts"][0]["content"]) == 350
    assert [row["id"] for row in context["needsReview"]] == [overdue]
    assert (context["pendingJudgments"], context["pendingJudgmentsTotal"]) == ([], 1)

    bare = agent.call("memory.context", sessions=0, prompts=0, memories=0, judgments=1)
    assert bare["recentSessions"] == bare["recentPrompts"] == bare["recentMemories"] == []
    assert bare["pendingJudgments"][0]["judgmentId"] == pair.id
    Relation.objects.update(created_at=clock.now() - timedelta(days=2))
    assert agent.call("memory.context")["pendingJudgments"][0]["ageMs"] >= 2 * 86_400_000

    stats = agent.call("memory.stats")
    assert stats["memoriesByStatus"] == {"active": 2, "superseded": 1}
    assert stats["sessionsByStatus"] == {"active": 1, "ended": 0, "abandoned": 0}
    assert (stats["needsReviewTotal"], stats["pendingJudgmentsTotal"]) == (1, 1)


def test_prompts_are_replaced_and_searched(agent, other_project):
    first = agent.call("memory.save_prompt", title="Review", content="Check errors", tags=["A B"])
    new = {"title": "Review", "content": "Check naming"}
    second = agent.call("memory.save_prompt", **new, replaces=first["id"])
    assert second["replaces"] == [first["id"]]
    assert agent.call("memory.search_prompts", query="errors")["total"] == 0
    [old] = agent.call("memory.search_prompts", query="errors", includeDeleted=True)["prompts"]
    assert (old["tags"], bool(old["deletedAt"])) == (["A B"], True)
    elsewhere = Agent(agent.secret, "/mcp/other")
    for caller, replaces, code in [
        (agent, "gone", "prompt_not_found"),
        (agent, first["id"], "prompt_already_deleted"),
        (elsewhere, second["id"], "prompt_scope_mismatch"),
    ]:
        assert caller.refusal("memory.save_prompt", **new, replaces=replaces)["code"] == code


def test_pinned_memories_are_marked_and_share_a_budget_in_context(agent):
    ids = [agent.save(letter * 3_000) for letter in "ab"]
    for key in ids:
        agent.call("memory.pin", id=key, pinned=True)
    pinned = agent.call("memory.context")["pinnedMemories"]
    assert [(len(row["content"]), row["truncated"]) for row in pinned] == [
        (3000, False),
        (350, True),
    ]
    assert agent.get(ids[0])["pinned"]
    assert agent.call("memory.stats")["pinnedTotal"] == 2
