import re

import pytest
from django.contrib import admin

from memories import lifecycle
from memories.models import Memory
from memories.search import tags
from oauth.models import Person
from oauth.people import private_project
from sessions_app.lifecycle import start_session
from tests.memories.governance.visitor import Visitor, address


def test_a_session_id_that_looks_like_an_escape_leads_to_its_page(site, agent, project):
    session = start_session(agent, project, session_id="ses_40af_5F_22").session
    page = site.get(f"/dashboard/sessions/{session.id}")
    [twin] = re.findall(r'href="(/admin/sessions_app/session/[^"]+)"', page.text)
    assert site.get(twin).context["row"] == session
    assert site.open(session).context["row"] == session


def test_undo_leaves_alone_what_ones_agent_wrote_meanwhile(site, agent, remember, monkeypatch):
    archive = lifecycle.archive_memories

    def archive_beside_a_save(*arguments):
        remember("The agent's", actor=agent)
        return archive(*arguments)

    monkeypatch.setattr(lifecycle, "archive_memories", archive_beside_a_save)
    site.undo(site.do("archive", remember("Mine")))
    assert Memory.objects.active().count() == 2


def test_no_list_fails_on_a_search_of_many_words(site):
    pasted = " ".join(f"w{number}" for number in range(1_500))
    for model in admin.site._registry:
        assert site.get(address(model, "changelist"), q=pasted).status_code in (200, 400)


def test_a_session_does_not_count_private_memories_for_others(
    viewer, administrator, agent, project, remember
):
    session = start_session(agent, project).session
    remember("Shared"), remember("Personal", project=private_project(administrator))
    Memory.objects.update(session=session)
    [(_, memories, _)] = Visitor(viewer).get("/dashboard/sessions").context["rows"]
    assert memories == 1


@pytest.mark.parametrize("most_listed", [0, 10])
def test_a_tag_is_found_whether_rare_or_common(
    site, operator, project, other_project, remember, monkeypatch, most_listed
):
    monkeypatch.setattr(tags, "MOST_LISTED", most_listed)
    here = remember("Here", tags=["ci"])
    there = remember("There", tags=["ci", "db"], project=other_project)
    remember("Mentions ci")
    assert site.list(Memory, tag="ci") == [there, here]
    assert site.list(Memory, tag="unused") == []

    lifecycle.archive_memories(operator, project, [here.id])
    assert site.list(Memory, tag="ci", status="archived", project="app") == [here]
    assert site.get("/dashboard/memories", tag="ci").context["listing"].rows == [there]


@pytest.mark.parametrize("key", ["x", "9" * 30])
def test_a_ticked_key_that_no_row_could_have_is_not_found(site, key):
    form = {"action": "deactivate", "index": 0, "_selected_action": key}
    assert site.client.post(address(Person, "changelist"), form).status_code == 404


@pytest.mark.parametrize("moment", ["9999-12-31T23:59-23:00", "0001-01-01T00:00+23:00"])
def test_a_moment_past_the_calendar_is_refused(site, project, moment):
    draft = {"project": project.id, "title": "T", "content": "C", "type": "project"}
    page = site.do("add", model=Memory, occurred_at=moment, **draft)
    assert list(page.context["form"].errors) == ["occurred_at"]


@pytest.mark.parametrize("counted", [1, 10])
def test_an_agent_is_found_whether_rare_or_common(site, agent, remember, monkeypatch, counted):
    monkeypatch.setattr("memories.admin.memories.COUNTED_AHEAD", counted)
    by_token, by_host, _ = remember("One", actor=agent), remember("Two"), remember("Three")
    Memory.objects.filter(id=by_host.id).update(agent=agent.name)
    assert site.list(Memory, agent=agent.name) == [by_host, by_token]
