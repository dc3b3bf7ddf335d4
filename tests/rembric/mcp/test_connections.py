"""Which project and which session a call works in."""

import json
from datetime import timedelta

import pytest

from memories import clock, projects
from memories.models import Memory, Project
from oauth.models import Person
from rembric.mcp.roots import slug_in
from sessions_app.lifecycle import delete_session
from sessions_app.models import Session
from tests.agent import Agent, mint


@pytest.fixture
def roaming(agent, other_project):
    return Agent(agent.secret, "/mcp").connect()


def current(agent):
    found = agent.call("project.current")
    return found["slug"], found["source"]


def session_of(agent, **arguments):
    saved = agent.save(f"Fact {Memory.objects.count()}", **arguments)
    return Memory.objects.get(id=saved).session_id


def test_switching_needs_confirmation_and_no_open_session(roaming):
    assert current(roaming) == ("default", "default")
    first = roaming.call("project.use", slug="app")
    assert (first["switched"], first["previousSlug"]) == (False, None)
    assert "previousSlug" not in roaming.call("project.use", slug="app")

    refusal = roaming.refusal("project.use", slug="fresh", autocreate=True)
    assert (refusal["code"], refusal["currentSlug"]) == ("project_switch_requires_confirm", "app")
    session = roaming.call("memory.session_start")["sessionId"]
    switch = {"slug": "fresh", "autocreate": True, "confirmSwitch": True}
    assert roaming.refusal("project.use", **switch)["activeSessionId"] == session
    assert not Project.objects.filter(slug="fresh").exists()

    roaming.call("memory.session_end")
    done = roaming.call("project.use", **switch)
    assert (done["created"], done["switched"], done["previousSlug"]) == (True, True, "app")
    assert current(roaming) == ("fresh", "tool-explicit")
    assert current(Agent(roaming.secret, "/mcp").connect()) == ("default", "default")


def test_project_use_names_what_is_wrong(roaming, administrator, operator, project, other_project):
    assert roaming.refusal("project.use", slug="apq")["suggestedSlugs"] == ["app"]
    assert roaming.refusal("project.use", slug="A B", autocreate=True)["code"] == "invalid_slug"
    limited = Agent(mint(administrator, [project]), "/mcp").connect()
    assert limited.refusal("project.use", slug="new", autocreate=True)["code"] == "forbidden"
    assert limited.call("project.use", slug="app")["slug"] == "app"

    roaming.call("project.use", slug="other")
    projects.archive_project(operator, other_project)
    assert roaming.refusal("memory.search")["code"] == "project_archived"
    assert roaming.refusal("project.use", slug="other")["code"] == "project_archived"
    assert [row["slug"] for row in roaming.call("project.list")["projects"]] == ["app", "default"]


@pytest.mark.parametrize("path", ["/mcp/app", "/mcp"])
def test_a_choice_that_would_not_hold_is_refused(agent, other_project, path):
    fixed = Agent(agent.secret, path)
    assert fixed.refusal("project.use", slug="other")["code"] == "scope_locked"
    assert fixed.refusal("memory.session_start", project="other")["code"] == "scope_locked"


def test_an_unknown_slug_never_falls_back_and_can_be_repaired(agent):
    lost = Agent(agent.secret, "/mcp/apps").connect()
    refusal = lost.refusal("memory.save", type="user", title="A", content="B")
    assert (refusal["code"], refusal["suggestedSlugs"]) == ("project_not_found", ["app"])
    assert current(lost) == (None, "url-path")
    assert lost.call("project.use", slug="apps", autocreate=True)["source"] == "url-path"
    assert current(lost) == ("apps", "url-path")


def test_starting_a_session_can_choose_the_project(roaming, other_project):
    assert roaming.call("memory.session_start", project="other")["projectId"] == other_project.id
    assert current(roaming) == ("other", "tool-explicit")


def answer_roots(agent, uri):
    question, _ = (
        json.loads(event.partition(b"data: ")[2])
        for event in agent.request("tools/list").streaming_content
    )
    assert question["method"] == "roots/list"
    agent.post({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": [{"uri": uri}]}})


def test_a_bridge_that_names_its_repository_is_not_asked_for_roots(agent):
    headers = {"X-Rembric-Repo-Fingerprint": "unavailable"}
    bridge = Agent(agent.secret, "/mcp", **headers).connect(roots={})

    assert not bridge.request("tools/list").streaming
    assert bridge.call("project.current")["source"] == "unbound"


def test_roots_choose_once_and_then_only_suggest(agent, other_project):
    rooted = Agent(agent.secret, "/mcp").connect(roots={"listChanged": True})
    answer_roots(rooted, "file:///code/Unknown%20Thing/")
    assert rooted.call("project.current")["suggestedSlugs"] == ["unknown-thing"]
    rooted.post({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"})
    answer_roots(rooted, "file:///code/other")
    assert rooted.call("project.current")["suggestedSlugs"] == ["other"]
    assert current(rooted) == ("default", "default")

    rooted.connect(roots={})
    answer_roots(rooted, "file:///code/other")
    assert current(rooted) == ("other", "roots")


@pytest.mark.parametrize(
    ("answer", "slug"),
    [
        ({"roots": [{"uri": "file:///C:%5CCode%5CMy_App"}, {"uri": "file:///b"}]}, "my-app"),
        ({"roots": [{"uri": "file:///code/日本"}]}, None),
        ({"roots": [{"uri": 5}]}, None),
        ({"roots": []}, None),
        ("junk", None),
    ],
)
def test_the_slug_of_a_root(answer, slug):
    assert slug_in(answer) == slug


def test_writes_find_their_session_without_guessing(agent, administrator, operator):
    assert session_of(agent) is None
    assert agent.refusal("memory.session_end")["code"] == "session_not_found"
    first = agent.call("memory.session_start", agent="codex")["sessionId"]
    assert session_of(agent) == first
    adopted = agent.call("memory.session_start", agent="pi")
    assert (adopted["sessionId"], adopted["reused"], adopted["agent"]) == (first, True, "codex")

    Session.objects.update(last_activity_at=clock.now() - timedelta(hours=1))
    assert session_of(agent) is None
    agent.call("memory.session_end", sessionId=first)
    second = agent.call("memory.session_start")["sessionId"]
    pinned = Agent(agent.secret, "/mcp/app").connect()
    assert pinned.call("memory.session_resume", sessionId=first)["previousStatus"] == "ended"
    assert (session_of(agent), session_of(pinned)) == (None, first)
    assert session_of(pinned, sessionId=second) == second
    declaring = Agent(agent.secret, "/mcp/app", **{"X-Rembric-Session": second})
    assert session_of(declaring, sessionId=first) == second

    stranger = Agent(mint(administrator), "/mcp/app", **{"X-Rembric-Session": second})
    assert session_of(stranger) is None
    assert stranger.refusal("memory.session_end", sessionId=first)["code"] == "session_not_found"
    delete_session(operator, Session.objects.get(id=first))
    assert agent.refusal("memory.session_resume", sessionId=first)["code"] == "session_deleted"
    assert session_of(pinned) == second


def test_summaries_merge_until_the_session_ends(agent, administrator):
    session = agent.call("memory.session_start")["sessionId"]
    assert agent.call("memory.session_get_batch", **{"from": "2020-01-01T00:00:00Z"})["total"] == 0
    agent.call("memory.session_summary", summary="## Goal\nA\n## Files\nx.py", title="Work")
    merged = agent.call("memory.session_summary", summary="## goal\nB\n## Notes\nC")
    assert merged["summary"] == "## goal\nB\n## Files\nx.py\n## Notes\nC"
    assert agent.refusal("memory.session_summary", summary="Plain")["code"] == "invalid_input"

    ended = agent.call("memory.session_end")
    assert agent.call("memory.session_end", sessionId=session) == ended | {"applied": False}
    late = agent.call("memory.session_summary", summary="## Goal\nZ", sessionId=session)
    assert (late["applied"], late["discardReason"]) == (False, "terminal_final")

    reader = Agent(mint(administrator, read_only=True), "/mcp/app")
    read = reader.call("memory.session_get_batch", ids=[session, "gone"])
    assert (read["sessions"][0]["summary"], len(read["errors"])) == (merged["summary"], 1)
    assert Session.objects.get().versions.exclude(summary=None).count() == 2


def test_a_limited_curator_works_in_the_project_that_they_create(project):
    person = Person.objects.create(username="sam", role="curator", can_create_projects=True)
    agent = Agent(mint(person), "/mcp").connect()
    assert agent.call("project.use", slug="fresh", autocreate=True)["created"]
    assert Memory.objects.get(id=agent.save("A fact")).project.slug == "fresh"
