from dataclasses import replace

import pytest

from memories import journal
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.governance.curation import (
    add_memory,
    draft_of,
    merge_memories,
    move_memories,
    revise_memory,
)
from memories.judgments.relations import Verdict, compare, judge
from memories.models import Memory
from memories.saving import Draft

MERGED = Draft(type="project", title="Both", content="Both facts.")


def active(project):
    return sorted(project.memories.active().values_list("content", flat=True))


def test_revising_saves_a_successor_and_keeps_the_old_text(project, curator, remember):
    old = remember("Port", "It is 80.", topic_key="port")
    saved = revise_memory(
        curator.as_actor(), old, replace(draft_of(old), content="It is 443."), "TLS"
    )
    old.refresh_from_db()
    assert (old.status, old.content) == ("superseded", "It is 80.")
    assert list(saved.memory.replaces.all()) == [old]
    assert (saved.entry.action, saved.entry.reason) == ("memory_revise", "TLS")

    journal.undo(curator.as_actor(), saved.entry)
    assert active(project) == ["It is 80."]


def test_a_revision_must_change_something_and_start_from_an_active_memory(operator, remember):
    old = remember("Port")
    with pytest.raises(InvalidInput, match="Nothing was changed"):
        revise_memory(operator, old, draft_of(old))
    revise_memory(operator, old, replace(draft_of(old), tags=["net"]))
    with pytest.raises(Conflict, match="superseded"):
        revise_memory(operator, old, MERGED)


def test_curating_never_takes_another_memorys_topic_key(project, operator, remember):
    remember("Port", topic_key="port")
    with pytest.raises(Conflict, match="topic key belongs"):
        revise_memory(operator, remember("Host"), replace(MERGED, topic_key="port"))
    with pytest.raises(Conflict, match="topic key belongs"):
        add_memory(operator, project, replace(MERGED, topic_key="port"))
    assert active(project) == ["Host.", "Port."]


def test_a_merge_is_undone_as_a_whole(project, operator, remember):
    ids = [remember("One", topic_key="one").id, remember("Two").id]
    saved = merge_memories(operator, project, ids, replace(MERGED, topic_key="one"))
    assert active(project) == ["Both facts."]
    journal.undo(operator, saved.entry)
    assert active(project) == ["One.", "Two."]
    with pytest.raises(InvalidInput):
        merge_memories(operator, project, ids[:1], MERGED)


def test_a_move_copies_and_archives_and_undo_reverses_both(
    project, other_project, operator, remember
):
    memory = remember("Misfiled", tags=["ops"])
    entry = move_memories(operator, project, [memory.id], other_project)
    copy = other_project.memories.get()
    assert (copy.tags, copy.occurred_at) == (["ops"], memory.created_at)
    assert Memory.objects.get(id=memory.id).status == "archived"

    journal.undo(operator, entry)
    assert (active(project), active(other_project)) == (["Misfiled."], [])


def test_a_move_needs_both_projects(project, other_project, curator, operator, remember):
    memory = remember("Misfiled")
    with pytest.raises(Forbidden):
        move_memories(curator.as_actor(), project, [memory.id], other_project)
    entry = move_memories(operator, project, [memory.id], other_project)
    with pytest.raises(Forbidden):
        journal.undo(curator.as_actor(), entry)
    assert active(other_project) == ["Misfiled."]


def test_agents_do_not_curate(project, agent, remember):
    with pytest.raises(Forbidden):
        revise_memory(agent, remember("Port"), MERGED)


def test_a_person_overrules_an_agent_and_never_the_reverse(project, agent, curator, remember):
    new, old = remember("New"), remember("Old")
    relation = compare(agent, project, new.id, old.id, Verdict("supersedes", "Newer")).relation
    overruling = judge(curator.as_actor(), project, relation.id, Verdict("scoped"))
    assert active(project) == ["New.", "Old."]
    with pytest.raises(Conflict, match="only a person"):
        compare(agent, project, new.id, old.id, Verdict("supersedes"))

    journal.undo(curator.as_actor(), overruling.entry)
    relation.refresh_from_db()
    assert (relation.verb, relation.reason, active(project)) == ("supersedes", "Newer", ["New."])
