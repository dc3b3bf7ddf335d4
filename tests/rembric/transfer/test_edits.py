"""Importing a file again, after it was edited."""

import pytest

from memories import proposals
from memories.lifecycle import archive_memories
from memories.models import Memory, Project, Proposal
from rembric.transfer.imports import edits
from tests.hooks import Hooks

FIRST = "- Never use npm.\n- Always sign tags.\n- Avoid globals.\n"
EDITED = "- Never use pnpm.\n- Always sign tags.\n"


def live():
    return sorted(Memory.objects.active().values_list("content", flat=True))


@pytest.fixture
def take(transfer, project):
    def run(text, name="CLAUDE.md", **options):
        return transfer.take(transfer.file(name, text), "app", **options)

    run(FIRST)
    return run


def test_the_old_text_is_named_and_then_replaced(take, transfer):
    before = live()
    report = take(EDITED)
    assert [note.reason for note in report.notes if note.outcome == "outdated"] == [
        edits.STILL_LIVE
    ] * 2
    assert len(live()) == 4
    transfer.undo(report)

    rehearsal = take(EDITED, sync=True, dry=True)
    assert live() == before
    report = take(EDITED, sync=True)
    assert rehearsal.edits == report.edits == {"replaced": 1, "archived": 1}
    assert live() == ["Always sign tags.", "Never use pnpm."]
    assert Memory.objects.get(content__contains="pnpm").replaces.get().content == "Never use npm."
    assert take(EDITED, sync=True).entry_id is None

    transfer.undo(report)
    assert (live(), Memory.objects.count()) == (before, 3)


def test_a_sync_after_a_plain_import_links_the_successor(take):
    take(EDITED)
    Memory.objects.update(revision=1)  # As when their vectors come in one batch.
    take(EDITED, sync=True)
    assert Memory.objects.get(content__contains="pnpm").replaces.get().content == "Never use npm."


def test_a_deleted_rule_is_not_replaced_by_its_neighbour(take):
    take(f"{FIRST}- Never use yarn.\n", sync=True)
    assert take("- Never use yarn.\n", sync=True).edits == {"archived": 3}


def test_a_text_that_comes_back_is_live_unless_somebody_retired_it(take, operator, project):
    archive_memories(operator, project, [Memory.objects.get(content__contains="tags").id])
    take(EDITED, sync=True)
    take(FIRST, sync=True)
    assert live() == ["Avoid globals.", "Never use npm."]


def test_only_what_is_known_to_be_gone_is_archived(transfer, project):
    for name in ("gone.md", "damaged.md", "moved.md", ".hidden/named.md", "plain.txt"):
        transfer.take(transfer.file(f"notes/{name}", f"# Note\nOf {name}"), "app")
    transfer.take(transfer.file("notes-2/gone.md", "Of another folder"), "app")
    (transfer.folder / "notes/gone.md").unlink()
    (transfer.folder / "notes/moved.md").rename(transfer.folder / "notes/new.md")
    transfer.file("notes/damaged.md", b"caf\xe9 ")
    assert transfer.take(transfer.folder / "notes", "app", sync=True).edits == {"archived": 1}
    assert Memory.objects.get(status="archived").content == "Of gone.md"
    assert Memory.objects.get(content="Of moved.md").source.endswith("notes/new.md")


def test_a_rule_in_two_files_is_given_to_neither_host(take):
    take("- Never use npm.\n", "GEMINI.md")
    assert {"claude-code", "gemini"} <= set(Memory.objects.get(content__contains="npm").loaded_by)


def test_what_release_1_imported_is_known_by_its_path(take):
    Memory.objects.update(source="")
    take(EDITED, sync=True)
    assert live() == ["Always sign tags.", "Never use pnpm."]


def test_a_spreadsheet_is_synced_too(transfer, project):
    transfer.take(transfer.file("a.csv", "content\nThe port is 80\n"), "app")
    transfer.take(transfer.file("a.csv", "content\nThe port is 81\n"), "app", sync=True)
    assert live() == ["The port is 81"]


def test_a_sync_waits_for_approval_where_a_save_would(transfer, operator, project):
    transfer.actor = Hooks(project).actor
    transfer.take(transfer.file("CLAUDE.md", FIRST), "app")
    before = live()
    Project.objects.update(requires_approval=True)
    for _ in range(2):
        transfer.take(transfer.file("CLAUDE.md", EDITED), "app", sync=True)
    assert (live(), Proposal.objects.count()) == (before, 2)
    for proposal in Proposal.objects.all():
        proposals.approve(operator, proposal)
    assert live() == ["Always sign tags.", "Never use pnpm."]
    assert not transfer.take(transfer.file("CLAUDE.md", EDITED), "app", sync=True).entry_id
