"""Ties each row that an import makes to its one journal entry."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from memories import journal
from memories.access import Actor
from memories.errors import Conflict
from memories.models import Change, JournalEntry, Project
from memories.transactions import writing, writing_to_all
from rembric.models import Import, ImportedRow


class Ledger:
    """In a dry run there is no job, and nothing may be written."""

    def __init__(self, actor: Actor, job: Import | None) -> None:
        self.actor, self.job = actor, job

    @property
    def is_dry(self) -> bool:
        return self.job is None

    @contextmanager
    def writing(self, projects: Iterable[Project] = ()) -> Iterator[dict[str, int]]:
        """A transaction that holds these projects' locks. It yields their revisions, by id."""
        if self.job is None:
            yield {}
            return
        with writing():
            self.job.refresh_from_db(from_queryset=Import.objects.select_for_update())
            if self.job.is_undone:
                raise Conflict("The import was undone while it ran.")
            with writing_to_all(projects) as revisions:
                yield revisions

    def made(self, kind: str, keys: Iterable[object]) -> None:
        rows = [ImportedRow(job=self.job, kind=kind, key=str(key)) for key in keys]
        if rows:
            self._entry()
            ImportedRow.objects.bulk_create(rows)

    def changed(self, change: Change) -> None:
        journal.extend(self._entry(), [change])

    def _entry(self) -> JournalEntry:
        """Made with the first row, so that a run which finds nothing new leaves none."""
        assert self.job is not None
        if self.job.entry is None:
            change = journal.change("import", self.job.id, {}, {"format": self.job.format})
            self.job.entry = journal.record(self.actor, "import", None, [change])
            self.job.save(update_fields=["entry"])
        return self.job.entry
