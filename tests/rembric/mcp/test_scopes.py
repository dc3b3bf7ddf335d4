"""Every tool, with every scope of token, in its own project and in a foreign one."""

import json

import pytest

from memories import projects
from memories.models import JournalEntry, Project, Relation
from rembric.mcp.registry import TOOLS
from tests.agent import Agent, mint

# Scope: the slugs that it names (None for all), and whether it is read-only.
SCOPES = {
    "*": (None, False),
    "read:*": (None, True),
    "project": (["app"], False),
    "read:project": (["app"], True),
    "projects": (["app", "third"], False),
    "read:projects": (["app", "third"], True),
}
FREE, READ, WRITE, CREATE, LOCAL = "free", "read", "write", "create", "local"


def calls(slug, seeded):
    """What each tool needs, and arguments that work. A tool missing here fails the test."""
    a, b, c = seeded["ids"]
    verdict = {"judgmentId": seeded["judgment"], "relation": "related"}
    observation = {"type": "decision", "title": "Queues", "narrative": "We use one queue."}
    return {
        "memory.about": (FREE, {}),
        "project.list": (FREE, {}),
        "project.current": (READ, {}),
        "project.use": (READ, {"slug": slug}),
        "project.create": (CREATE, {"slug": f"new-{slug}"}),
        "project.bind_repository": (CREATE, {"slug": slug}),
        "memory.search": (READ, {"query": "deploy", "across_projects": True}),
        "memory.get_batch": (READ, {"ids": [a]}),
        "memory.search_history": (READ, {"query": "deploy"}),
        "memory.get_history": (READ, {"ids": [seeded["handoff"]]}),
        "memory.context": (READ, {"judgments": 5}),
        "memory.timeline": (READ, {"memoryId": a}),
        "memory.session_get_batch": (READ, {"from": "2020-01-01T00:00:00Z"}),
        "memory.search_prompts": (READ, {}),
        "memory.suggest_topic_key": (READ, {"type": "project", "title": "Deploy day"}),
        "memory.stats": (READ, {}),
        "memory.doctor": (READ, {}),
        "memory.session_start": (WRITE, {}),
        "memory.save": (WRITE, {"type": "user", "title": "Tabs", "content": "Prefers tabs."}),
        "memory.capture_passive": (WRITE, {"text": "## Key Learnings\n- Caches lie."}),
        "memory.confirm_batch": (WRITE, {"ids": [a]}),
        "memory.judge_batch": (WRITE, {"judgments": [verdict]}),
        "memory.compare": (
            WRITE,
            {"memoryIdA": a, "memoryIdB": c, "relation": "related", "confidence": 1},
        ),
        "memory.diagnose": (READ, {"error": "deploy failed"}),
        "memory.outcome": (WRITE, {"ids": [a], "outcome": "success"}),
        "memory.reflect": (WRITE, {}),
        "memory.archive": (WRITE, {"id": b}),
        "memory.save_prompt": (WRITE, {"title": "Review", "content": "Review this."}),
        "memory.notes": (READ, {}),
        "memory.pin": (WRITE, {"id": a}),
        "memory.checkpoint": (WRITE, {"text": "Halfway."}),
        "memory.handoff": (WRITE, {"content": "Finish the deploy."}),
        "memory.handoff_answer": (WRITE, _answer),
        "memory.session_summary": (WRITE, {"summary": "## Goal\nShip"}),
        "memory.session_resume": (WRITE, lambda done: _own_session(done)),
        "memory.session_end": (WRITE, {}),
        "mem-help": (FREE, {}),
        "mem-find": (READ, {"query": "deploy", "scope": "all"}),
        "mem-history": (READ, {"anchor": a}),
        "mem-get": (READ, {"ids": [a]}),
        "mem-export": (READ, {}),
        "mem-create": (WRITE, observation),
        "mem-import": (WRITE, {"payload": json.dumps({"observations": [observation]})}),
        "mem-revise": (WRITE, {"id": c, "narrative": "Caches expire."}),
        "mem-remove": (WRITE, {"id": a}),
        "mem-maintenance": (LOCAL, {"action": "folderContextRebuild"}),
    }


def _own_session(done):
    return {"sessionId": done.get("memory.session_start", {}).get("sessionId", "none-started")}


def _answer(done):
    return {"id": done.get("memory.handoff", {}).get("id", "none-made"), "verdict": "approve"}


def seed(secret, slug):
    agent = Agent(secret, f"/mcp/{slug}")
    ids = [agent.save(f"{topic} {slug}-secret-plan") for topic in ("deploy", "logs", "cache")]
    pair = Relation.objects.get_or_create(
        project=Project.objects.get(slug=slug), source_id=ids[1], target_id=ids[0]
    )[0]
    handoff = agent.call("memory.handoff", content=f"deploy {slug}-secret-plan")
    return {"ids": ids, "judgment": pair.id, "handoff": handoff["id"]}


@pytest.mark.slow
@pytest.mark.parametrize("scope", SCOPES)
def test_every_tool_with_every_scope(scope, administrator, operator, project, other_project):
    known = {"app": project, "third": projects.create_project(operator, "third")}
    slugs, read_only = SCOPES[scope]
    secret = mint(administrator, slugs and [known[slug] for slug in slugs], read_only=read_only)
    seeded = {slug: seed(mint(administrator), slug) for slug in ("app", "other")}

    for slug in ("app", "other"):
        reads = slugs is None or slug in slugs
        allowed = {FREE: True, READ: reads, WRITE: reads and not read_only, CREATE: scope == "*"}
        allowed[LOCAL] = False
        table = calls(slug, seeded[slug])
        assert table.keys() == TOOLS.keys()
        repository = {"X-Rembric-Repo-Fingerprint": slug[0].encode().hex() * 20}
        agent, done = Agent(secret, f"/mcp/{slug}", **repository).connect(), {}
        for tool, (need, arguments) in table.items():
            entries = JournalEntry.objects.count()
            succeeded, payload = agent.attempt(
                tool, **arguments(done) if callable(arguments) else arguments
            )
            assert succeeded == allowed[need], (tool, slug, payload)
            if succeeded:
                done[tool] = payload
            else:
                assert payload["code"] in ("forbidden", "admin_token_required"), (tool, payload)
                assert JournalEntry.objects.count() == entries
            if slugs is not None:
                assert "other-secret-plan" not in json.dumps(payload)
                assert other_project.id not in json.dumps(payload)


def test_a_foreign_id_looks_like_a_missing_one(agent, administrator, other_project):
    foreign = seed(mint(administrator), "other")
    a, b, _ = foreign["ids"]
    for tool, arguments in {
        "memory.get_batch": {"ids": [a]},
        "memory.get_history": {"ids": [foreign["handoff"]]},
        "memory.timeline": {"memoryId": a},
        "memory.archive": {"id": a},
        "mem-history": {"anchor": a},
        "mem-revise": {"id": a, "title": "Mine"},
        "mem-remove": {"id": a},
        "memory.confirm_batch": {"ids": [a]},
        "memory.compare": {"memoryIdA": a, "memoryIdB": b, "relation": "scoped", "confidence": 1},
        "memory.judge_batch": {
            "judgments": [{"judgmentId": foreign["judgment"], "relation": "related"}]
        },
    }.items():
        assert agent.refusal(tool, **arguments)["code"] == "not_found", tool


@pytest.mark.parametrize("tool", ["memory.stats", "project.current"])
def test_a_limited_token_cannot_tell_which_slugs_exist(
    tool, administrator, operator, project, other_project
):
    projects.archive_project(operator, projects.create_project(operator, "oldie"))
    secret = mint(administrator, [project])
    answers = {
        json.dumps(Agent(secret, f"/mcp/{slug}").refusal(tool)).replace(slug, "SLUG")
        for slug in ("other", "otter", "oldie")
    }
    assert len(answers) == 1


def test_doctor_counts_only_what_the_token_reaches(administrator, project, other_project):
    seed(mint(administrator), "other")
    limited = Agent(mint(administrator, [project]), "/mcp/app").call("memory.doctor")
    whole = Agent(mint(administrator), "/mcp/app").call("memory.doctor")
    assert (limited["review"]["pendingJudgments"], limited["db"]["sizeBytes"]) == (0, None)
    assert whole["review"]["pendingJudgments"] > 0
    assert whole["db"]["sizeBytes"] > 0
    assert any("keywords alone" in warning for warning in whole["warnings"])


def test_a_limited_token_on_plain_mcp_is_told_where_to_go(administrator, project):
    refusal = Agent(mint(administrator, [project]), "/mcp").refusal("memory.stats")
    assert refusal["code"] == "forbidden"
    assert "/mcp/app" in refusal["message"]
