import itertools
from datetime import timedelta

import pytest

from memories import clock, journal, prompts, tasks
from memories.access import Actor, ActorKind, Role
from memories.errors import Conflict, Forbidden
from memories.governance import consolidation, purging
from memories.lifecycle import archive_memories
from memories.models import (
    Confirmation,
    Entity,
    IndexEntry,
    JournalEntry,
    Memory,
    Prompt,
    Relation,
    Removal,
    SweepRun,
)
from memories.projects import archive_project
from memories.saving import Draft, save_memory
from tests.activity import work_daily
from tests.hooks import Hooks, event


def ago(days):
    return clock.now() - timedelta(days=days)


@pytest.fixture
def save(operator, project, settings):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    numbers = itertools.count()
    work_daily(project, 200)

    def save(type="project", topic_key=None, into=project, **state):
        text = f"Fact {next(numbers)} in src/app.py"
        draft = Draft(type=type, title=text, content=text, topic_key=topic_key)
        memory = save_memory(operator, into, draft).memory
        Memory.objects.filter(id=memory.id).update(**state)
        return memory.id

    return save


def archived():
    return set(Memory.objects.filter(status="archived").values_list("id", flat=True))


def test_decay_takes_only_what_is_unseen_for_its_window_and_unprotected(save, operator, project):
    work_daily(project, 3_500, until_days_ago=200)
    decayed = {
        save("project", last_seen_at=ago(181)),
        save("procedural", last_seen_at=ago(121)),
        save("reference", last_seen_at=ago(3651)),
    }
    save("project", last_seen_at=ago(179))
    save("reference", last_seen_at=ago(3000))
    save(last_seen_at=ago(999), affirmed_at=ago(999))
    save(last_seen_at=ago(999), pinned_at=ago(999))
    save("user", last_seen_at=ago(999))
    save("feedback", last_seen_at=ago(999))

    run = consolidation.consolidate(operator, project)

    assert archived() == decayed
    assert run.counts == {"archives": 3, "orphaned": 0}


def test_days_on_which_nobody_works_do_not_count(save, operator, other_project):
    work_daily(other_project, 100, until_days_ago=300)
    save("procedural", into=other_project, last_seen_at=ago(500))
    consolidation.consolidate(operator, other_project)
    assert archived() == set()

    work_daily(other_project, 20)
    consolidation.consolidate(operator, other_project)
    assert len(archived()) == 1


def test_being_found_or_injected_counts_as_being_seen(save, operator, project, agent):
    found, injected, neither = (save(last_seen_at=ago(200)) for _ in range(3))
    agent.call("memory.search", query="Fact 0", limit=1)
    receipt = {"entries": [{"id": injected}]}
    Hooks(project).send(event("recall", moment="prompt", block="-", receipt=receipt))

    consolidation.consolidate(operator, project)

    assert (archived(), Memory.objects.get(id=found).is_active) == ({neither}, True)


def test_a_run_in_slices_is_one_entry_and_its_undo_lasts(save, operator, project, monkeypatch):
    monkeypatch.setattr(consolidation, "BATCH", 2)
    for _ in range(5):
        save(last_seen_at=ago(200))

    run = consolidation.consolidate(operator, project, seconds=0)
    assert (run.finished_at, len(archived())) == (None, 2)
    assert consolidation.consolidate(operator, project) == run
    assert (run.entries.count(), len(archived())) == (1, 5)

    journal.undo_run(operator, run)
    consolidation.consolidate(operator, project)
    assert archived() == set()


def test_an_old_pending_pair_is_orphaned_and_an_undo_restarts_its_wait(save, operator, project):
    old, young = (
        Relation.objects.create(
            project=project, source_id=save(), target_id=save(), created_at=ago(days)
        )
        for days in (15, 13)
    )

    run = consolidation.consolidate(operator, project)
    assert list(Relation.objects.pending()) == [young]
    assert run.counts == {"archives": 0, "orphaned": 1}

    journal.undo_run(operator, run)
    consolidation.consolidate(operator, project)
    assert set(Relation.objects.pending()) == {old, young}


def test_the_sweep_visits_each_live_project_once_a_day(save, operator, project, other_project):
    stale = save(last_seen_at=ago(200))
    save(into=other_project, last_seen_at=ago(200))
    archive_project(operator, other_project)

    assert (tasks.consolidation(60), tasks.consolidation(60)) == (2, 0)
    assert archived() == {stale}

    SweepRun.objects.update(finished_at=ago(31))
    tasks.consolidation(60)
    assert SweepRun.objects.filter(finished_at__gt=ago(1)).count() == 2
    assert SweepRun.objects.get(finished_at__lt=ago(1)).counts["archives"] == 1


def test_the_backlog_sweeps_make_what_is_missing(save):
    save(entities_version=0)
    Entity.objects.all().delete()
    IndexEntry.objects.all().delete()

    assert (tasks.entity_backlog(60), tasks.embedding_backlog(60)) == (1, 1)
    assert (tasks.entity_backlog(60), tasks.embedding_backlog(60)) == (0, 0)
    assert (Entity.objects.get().value, IndexEntry.objects.count()) == ("src/app.py", 1)


def test_a_purge_takes_only_archived_memories_that_nothing_refers_to(save, operator, project):
    loose, confirmed, related = save(), save(), save()
    save(topic_key="topic")
    successor = save(topic_key="topic")
    Confirmation.objects.create(memory_id=confirmed, verdict="refute")
    Relation.objects.create(project=project, source_id=save(), target_id=related)
    archive_memories(operator, project, [loose, confirmed, related, successor])
    save(last_seen_at=ago(200))
    consolidation.consolidate(operator, project)

    assert purging.purge_archived_memories(operator) == [loose]

    assert Memory.objects.count() == 6
    assert Removal.objects.get().ids == [loose]
    entry = JournalEntry.objects.get(action="archived_memory_purge", changes__subject_id=loose)
    with pytest.raises(Conflict, match="cannot be undone"):
        journal.undo(operator, entry)


def test_a_purge_takes_deleted_and_refined_prompts(operator, project, monkeypatch):
    monkeypatch.setattr(purging, "BATCH", 1)
    deleted, refined = (prompts.save_prompt(operator, project, title=t, content=t) for t in "ab")
    kept = prompts.save_prompt(operator, project, title="c", content="c", replaces=refined.id)
    prompts.delete_prompts(operator, project, [deleted.id])

    assert set(purging.purge_prompts(operator)) == {deleted.id, refined.id}
    assert list(Prompt.objects.all()) == [kept]


@pytest.mark.parametrize("purge", [purging.purge_prompts, purging.purge_archived_memories])
def test_only_an_administrator_purges(purge):
    for kind, role in ((ActorKind.PERSON, Role.CURATOR), (ActorKind.AGENT, Role.ADMINISTRATOR)):
        with pytest.raises(Forbidden):
            purge(Actor("somebody", kind, role))
