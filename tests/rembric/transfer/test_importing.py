"""What holds for every format: resuming, repeats, holding, erasure and undo."""

import pytest

from memories import clock, projects, proposals
from memories.access import Role
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.governance import erasure
from memories.judgments.confirmations import confirm_memories
from memories.models import Entity, IndexEntry, JournalEntry, Memory, Project, Proposal, Relation
from memories.saving import Draft, save_memory
from oauth.models import Person
from rembric.models import Import, ImportedRow
from rembric.transfer.imports import importer, rollback
from tests.rembric.transfer import samples


@pytest.fixture
def facts(transfer, project, monkeypatch):
    monkeypatch.setattr(importer, "BATCH", 4)
    monkeypatch.setattr(rollback, "BATCH", 4)
    return transfer.file("facts.csv", samples.numbered_csv(10))


def found(agent):
    return len(agent.call("memory.search", query="wombats", limit=20)["memories"])


def test_keyword_search_finds_each_batch_at_once(transfer, facts, agent):
    seen = []
    transfer.take(facts, "app", progress=lambda done: seen.append(found(agent)))
    assert seen == [4, 8, 10]
    assert not IndexEntry.objects.exclude(vector=None).exists()


def test_an_interrupted_import_carries_on_under_one_entry(transfer, facts, agent):
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        transfer.take(facts, "app", progress=interrupt)
    report = transfer.take(facts, "app")
    assert (report.imported["memory"], report.totals["skipped"], found(agent)) == (6, 4, 10)
    assert transfer.take(facts, "app").entry_id is None
    assert JournalEntry.objects.get(action="import").id == report.entry_id

    transfer.undo(report)
    assert found(agent) == 0
    assert not any(model.objects.exists() for model in (Memory, IndexEntry, Entity, ImportedRow))
    assert transfer.take(facts, "app").imported["memory"] == found(agent) == 10


def test_an_undo_stops_a_running_import(transfer, facts):
    def undo(done):
        transfer.undo(Import.objects.get())

    with pytest.raises(Conflict, match="undone while it ran"):
        transfer.take(facts, "app", progress=undo)
    assert (Memory.objects.count(), Import.objects.get().state) == (0, "undone")


def test_the_sweep_finishes_a_large_undo(transfer, facts, monkeypatch):
    monkeypatch.setattr(rollback, "SECONDS_AT_ONCE", 0)
    transfer.undo(transfer.take(facts, "app"))
    assert (Memory.objects.count(), Import.objects.get().state) == (6, "undoing")
    rollback.remove_undone(60)
    assert (Memory.objects.count(), Import.objects.get().state) == (0, "undone")


def test_an_undo_keeps_what_was_changed_or_built_on(transfer, facts, administrator):
    report, actor = transfer.take(facts, "fresh"), administrator.as_actor()
    project = Project.objects.get(slug="fresh")
    confirmed, replaced, lookalike, *_ = project.memories.all()
    confirm_memories(actor, project, [confirmed.id])
    draft = Draft(type="project", title="Newer", content="Newer.", replaces=[replaced.id])
    newer = save_memory(actor, project, draft).memory
    Relation.objects.create(project=project, source=newer, target=lookalike)
    transfer.undo(report)
    assert set(Memory.objects.all()) == {confirmed, replaced, newer}
    assert Import.objects.get().kept == 3  # The project too.


def test_what_is_here_is_neither_repeated_nor_retired(transfer, project, other_project, operator):
    save_memory(operator, project, Draft(type="project", title="A", content="Same."))
    save_memory(operator, project, Draft(type="project", title="B", content="Ours.", topic_key="k"))
    path = transfer.file(
        "a.csv", "title,content,topic key\nA,Same.,\nB,Theirs.,k\nC,New.,\nC,New.,\n"
    )
    report = transfer.take(path, "app")
    outcomes = [note[:2] for note in report.notes]
    assert outcomes == [("line 2", "skipped"), ("line 3", "adjusted"), ("line 5", "skipped")]
    held = project.memories.active().values_list("content", "topic_key")
    assert dict(held) == {"Same.": None, "Ours.": "k", "Theirs.": None, "New.": None}
    assert not transfer.take(path, "app").imported
    assert transfer.take(path, "other").imported == {"memory": 3}


def test_an_old_memory_keeps_its_date_and_counts_as_seen(transfer):
    start = clock.now()
    transfer.take(transfer.file("a.csv", "content,created\nSee src/old.py.,2019-05-06\n"))
    memory = Memory.objects.get()
    assert (memory.created_at.year, memory.last_seen_at >= start) == (2019, True)
    assert memory.entities.get().value == "src/old.py"


def test_a_secret_is_redacted_before_a_title_is_cut(transfer):
    secret = "ghp_" + "aB3dE6gH9" * 4
    transfer.take(transfer.file("a.csv", f"content\n{'word ' * 17}{secret}\n"))
    memory = Memory.objects.get()
    assert "ghp_" not in memory.title + memory.content


@pytest.mark.parametrize("hold", [False, True])
def test_erased_text_does_not_come_back(transfer, facts, operator, hold):
    transfer.take(facts, "app")
    erasure.erase(operator, [Memory.objects.first()])
    report = transfer.take(facts, "fresh", hold=hold)
    assert report.imported.total() == 9
    assert [note.reason for note in report.notes] == ["Its text was erased here."]


def test_held_memories_wait_for_a_curator(transfer, project, administrator):
    path = transfer.file("a.csv", samples.CSV)
    report = transfer.take(path, "app", hold=True)
    assert not Memory.objects.exists()
    assert {each.origin for each in project.proposals.pending()} == {"imported"}
    proposals.approve(administrator.as_actor(), project.proposals.get(title="Café"))
    assert Memory.objects.get().occurred_at.date().isoformat() == "2026-01-31"
    assert not transfer.take(path, "app", hold=True).imported
    transfer.undo(report)
    assert Proposal.objects.get().status == "approved"


def test_projects_are_mapped_or_left_out(transfer, project, operator):
    path = transfer.file("a.csv", "project,content\nOne,First.\nTwo,Second.\nThe Third,Third.\n")
    with pytest.raises(InvalidInput, match="not a valid slug"):
        transfer.take(path, mapping={"One": "No Slug"})
    with pytest.raises(InvalidInput, match="has no project 'Four'"):
        transfer.take(path, mapping={"Four": "app"})
    transfer.take(path, mapping={"One": "app", "Two": ""})
    homes = dict(Memory.objects.values_list("content", "project__slug"))
    assert homes == {"First.": "app", "Third.": "the-third"}
    projects.archive_project(operator, project)
    with pytest.raises(Forbidden, match="archived"):
        transfer.take(path, "app")


def test_only_administrators_import_and_not_into_anothers_private_project(transfer, administrator):
    curator = Person.objects.create(username="curator", role=Role.CURATOR, all_projects=True)
    path = transfer.file("a.csv", "project,content\n~curator,Planted.\n")
    transfer.actor = curator.as_actor()
    with pytest.raises(Forbidden):
        transfer.take(path)
    transfer.actor = administrator.as_actor()
    assert not transfer.take(path).imported
    with pytest.raises(Forbidden, match="private"):
        transfer.take(path, mapping={"~curator": "~curator"})
