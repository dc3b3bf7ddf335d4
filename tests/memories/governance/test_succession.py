"""What passes to a successor, and what an undo or a restore leaves behind."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from threading import Barrier

import pytest
from django.db import connection

from memories import journal, limits
from memories.errors import Conflict
from memories.governance import erasure
from memories.governance.curation import draft_of, revise_memory
from memories.judgments.annotations import annotations_of
from memories.judgments.relations import Verdict, compare
from memories.lifecycle import archive_memories, restore_memories
from memories.models import Memory, Prompt
from memories.prompts import save_prompt
from sessions_app.notes.pins import pinned_memories, set_pinned


@pytest.fixture
def judge(operator, project):
    return lambda a, verb, b: compare(operator, project, a.id, b.id, Verdict(verb)).entry


def test_a_pin_follows_a_verdict_there_and_back(operator, project, remember, judge):
    old, new = remember("Old"), remember("New")
    set_pinned(operator, project, old.id, True)

    verdict = judge(new, "supersedes", old)
    assert pinned_memories([project]) == [new]
    overruling = judge(new, "related", old)
    assert pinned_memories([project]) == [old]
    journal.undo(operator, overruling)
    assert pinned_memories([project]) == [new]
    journal.undo(operator, verdict)
    assert pinned_memories([project]) == [old]


def test_a_successor_keeps_a_pin_of_its_own(operator, project, remember, judge):
    old, new = remember("Old"), remember("New")
    set_pinned(operator, project, old.id, True)
    Memory.objects.filter(id=new.id).update(pinned_at=new.created_at.replace(year=2020))
    journal.undo(operator, judge(new, "supersedes", old))
    assert set(pinned_memories([project])) == {old, new}


def test_restoring_neither_doubles_a_pin_nor_passes_the_limit(
    operator, project, remember, judge, monkeypatch
):
    monkeypatch.setattr(limits, "PINNED_MEMORIES", 2)
    old, new, second, third = map(remember, ["Old", "New", "Second", "Third"])
    set_pinned(operator, project, old.id, True)
    judge(new, "supersedes", old)
    restore_memories(operator, project, [old.id])
    assert pinned_memories([project]) == [new]

    set_pinned(operator, project, second.id, True)
    archive_memories(operator, project, [second.id])
    set_pinned(operator, project, third.id, True)
    restore_memories(operator, project, [second.id])
    assert set(pinned_memories([project])) == {new, third}


def test_a_restored_memory_is_not_shown_as_superseded(operator, project, remember, judge):
    old, new = remember("Old"), remember("New")
    judge(new, "supersedes", old)
    restoring = restore_memories(operator, project, [old.id])
    assert annotations_of([old.id, new.id]) == {}
    journal.undo(operator, restoring)
    assert [each.kind for each in annotations_of([old.id])[old.id]] == ["superseded_by"]


@pytest.mark.parametrize("since", ["reversed", "erased"])
def test_an_undo_never_leaves_a_fact_with_no_version(operator, project, remember, judge, since):
    old, new = remember("Old"), remember("New")
    judge(new, "supersedes", old)
    restoring = restore_memories(operator, project, [old.id])
    judge(old, "supersedes", new) if since == "reversed" else erasure.erase(operator, [new])
    with pytest.raises(Conflict):
        journal.undo(operator, restoring)
    assert list(Memory.objects.active()) == [old]


def test_a_revised_rule_stays_confined_to_its_project(operator, other_project, remember):
    rule = remember("Use tabs")
    Memory.objects.update(only_in=other_project)
    revised = revise_memory(operator, rule, replace(draft_of(rule), content="Use spaces."))
    assert Memory.objects.get(id=revised.memory.id).only_in == other_project


def test_undoing_an_old_revision_of_a_prompt_leaves_one_version(operator, project):
    versions = []
    for text in ("First", "Second", "Third"):
        earlier = versions[-1].id if versions else None
        versions.append(save_prompt(operator, project, title=text, content=text, replaces=earlier))
    with pytest.raises(Conflict):
        journal.undo(operator, journal.history(versions[1].id).last())
    assert list(Prompt.objects.live()) == [versions[2]]


def test_undos_that_cross_two_projects_do_not_deadlock(operator, project, other_project, remember):
    def archived(home, number):
        return archive_memories(operator, home, [remember(f"Fact {number}", project=home).id])

    def undo(entries):
        with closing(connection):
            start.wait()
            return journal.undo_all(operator, entries)

    homes, start = [project, other_project], Barrier(2)
    forth = [archived(home, number) for home in homes for number in range(3)]
    back = [archived(home, number) for home in reversed(homes) for number in range(3, 6)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(undo, [forth, back]))
    assert Memory.objects.active().count() == 12
