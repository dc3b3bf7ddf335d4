"""The second pass. Each batch commits by itself, so agents write between them.

A row's id follows from the source, so a second run finds what the first one stored.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from memories import clock, limits
from memories.access import Actor
from memories.errors import InvalidInput, Refusal
from memories.models import Memory, Project
from memories.sweeps import wake
from memories.transactions import writing
from rembric.models import Import
from rembric.transfer import kinds
from rembric.transfer.imports import plans, rollback
from rembric.transfer.imports.admission import HERE, Admission, stored
from rembric.transfer.imports.builder import NOT_HELD, Builder, Built, Skipped
from rembric.transfer.imports.directory import Directory
from rembric.transfer.imports.edits import Edits
from rembric.transfer.imports.ledger import Ledger
from rembric.transfer.imports.plans import Plan
from rembric.transfer.imports.report import Report
from rembric.transfer.readers.records import Items, Note, Record, fitted
from rembric.transfer.scratch import Scratch
from sessions_app.history.receivers import note_imported

BATCH = 200
BATCH_CHARACTERS = 1024**2

Progress = Callable[[int], object]

_HOLDABLE = ("project", "memory", "prompt")


def job_for(actor: Actor, plan: Plan, path: str, name: str) -> Import:
    """The import of this path with these choices that was interrupted, or else a new one."""
    fingerprint = plan.fingerprint(path)
    unfinished = (Import.State.RUNNING, Import.State.STOPPED)
    return Import.objects.filter(fingerprint=fingerprint, state__in=unfinished).first() or Import(
        name=fitted(name, limits.FOLDER_NAME),
        format=plan.source.format,
        actor_name=actor.name,
        fingerprint=fingerprint,
        choices={"sync": True} if plan.sync else {},
    )


def rehearse(actor: Actor, plan: Plan, report: Report, progress: Progress = int) -> None:
    """Reports what `run` would do, and writes nothing."""
    plans.check(actor, plan)
    _load(plan, Ledger(actor, None), report, progress)


def run(actor: Actor, plan: Plan, job: Import, report: Report, progress: Progress = int) -> None:
    plans.check(actor, plan)
    rollback.remove_undone(math.inf)  # Or else their rows would count as being here.
    if job._state.adding:
        with writing():
            job.save()
    update(job, state=Import.State.RUNNING, total=plan.survey.total, done=0, error="")

    def advance(done: int) -> None:
        progress(done)
        heartbeat(done)

    heartbeat = heartbeat_of(job)
    try:
        _load(plan, Ledger(actor, job), report, advance)
    except BaseException as error:
        cause = error.message if isinstance(error, Refusal) else "It was interrupted."
        update(job, state=Import.State.STOPPED, error=cause, report=report.as_json(dry_run=False))
        raise
    finally:
        report.entry_id = job.entry_id
        wake("embedding_backlog")
    update(
        job,
        state=Import.State.FINISHED,
        done=plan.survey.total,
        report=report.as_json(dry_run=False),
    )


def update(job: Import, **fields: Any) -> None:
    undone = (Import.State.UNDOING, Import.State.UNDONE)
    with writing():
        live = Import.objects.filter(id=job.id).exclude(state__in=undone)
        live.update(heard_at=clock.now(), **fields)


def heartbeat_of(job: Import) -> Progress:
    """Stores the progress, about once a second."""
    last = time.monotonic()

    def beat(done: int) -> None:
        nonlocal last
        if time.monotonic() - last >= 1:
            update(job, done=done)
            last = time.monotonic()

    return beat


def _load(plan: Plan, ledger: Ledger, report: Report, progress: Progress) -> None:
    with closing(Scratch()) as scratch:
        loader, done = _Loader(plan, ledger, scratch, report), 0
        for batch in _batches(plan.source.read()):
            loader.load(batch)
            done += len(batch)
            progress(done)
        if loader.edits:
            loader.edits.settle(report)


def _batches(items: Items) -> Iterator[list[Record | Note]]:
    """The records of a batch are of one kind."""
    batch: list[Record | Note] = []
    kind, size = "", 0
    for item in items:
        changes_kind = isinstance(item, Record) and item.kind != kind
        if batch and (changes_kind or len(batch) >= BATCH or size >= BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(item)
        if isinstance(item, Record):
            kind = item.kind
            size += sum(len(value) for value in item.fields.values() if isinstance(value, str))
    if batch:
        yield batch


class _Loader:
    def __init__(self, plan: Plan, ledger: Ledger, scratch: Scratch, report: Report) -> None:
        self.plan, self.ledger, self.report = plan, ledger, report
        self.directory = Directory(plan, ledger)
        self.builder = Builder(self.directory)
        self.admission = Admission(scratch, keeps_ids=plan.source.keeps_ids)
        self.notes: list[Note] = []
        coverage = plan.source.coverage
        self.edits = Edits(plan, coverage, ledger) if coverage else None

    def load(self, batch: Sequence[Record | Note]) -> None:
        self.notes = [item for item in batch if isinstance(item, Note)]
        records = [item for item in batch if isinstance(item, Record)]
        placed = self._each(records, self._place)
        built = self._each(self._new(placed), lambda each: self.builder.build(each[0], each[1]))
        admitted = []
        if self.directory.importer_id:
            self.admission.met(kinds.PRINCIPAL, self.directory.importer_id, None)
        if built:
            with self.ledger.writing(each.home for each in built if each.home) as revisions:
                self.admission.look_up(built)
                admitted = self._each(built, self._admit)
                if not self.ledger.is_dry:
                    _store(admitted, revisions, self.ledger)
        self.report.imported.update(each.kind.name for each in admitted)
        for each in admitted:
            if hosts := [host.partition("@")[0] for host in getattr(each.row, "loaded_by", ())]:
                self.report.loaded_by.update(hosts)
            self.notes += (Note(each.where, "adjusted", reason) for reason in each.adjustments)
        places = {item.where: place for place, item in enumerate(batch)}
        for note in sorted(self.notes, key=lambda note: places[note.where]):
            self.report.note(note)

    def _each(self, items: Sequence[Any], step: Callable[[Any], Any]) -> list[Any]:
        """The results of a step. An item that it turns down gets a note instead."""
        results = []
        for item in items:
            where = item[0].where if isinstance(item, tuple) else item.where
            try:
                results.append(step(item))
            except Skipped as reason:
                self.notes.append(Note(where, "skipped", str(reason)))
            except InvalidInput as problem:
                self.notes.append(Note(where, "refused", problem.message))
        return [result for result in results if result is not None]

    def _place(self, record: Record) -> tuple[Record, Project | None, str | None] | None:
        if self.plan.hold and record.kind not in _HOLDABLE:
            raise Skipped(NOT_HELD)
        kind, home = kinds.KINDS[record.kind], self.builder.home_of(record)
        if self.plan.holds(self.ledger.actor, home) and record.kind not in _HOLDABLE:
            raise Skipped(NOT_HELD)
        if record.fields.get("only_in") == "":  # One person may hold the same note in two projects.
            record.fields["id"] += self.plan.mapping[""]
        if self.edits and kind is kinds.MEMORY and self.edits.wants(record):
            self.edits.see(record, partial(self.builder.unindexed, record, home))
        if kind is kinds.PROJECT:
            return None
        if "id" not in kind.fields or (kind.name == "repository" and "id" not in record.fields):
            return record, home, None
        return record, home, self.builder.id_of(kind, record.fields.get("id"), home)

    def _new(self, placed: list[Any]) -> list[Any]:
        """Leaves out what is here before any work is spent on it, so that resuming is quick."""
        if not placed:
            return []
        kind = kinds.KINDS[placed[0][0].kind]
        here = stored(kind.model, (id for *_, id in placed if id))
        for record, home, id in placed:
            if id in here:
                self.admission.met(kind, id, home)
                self.notes.append(Note(record.where, "skipped", HERE))
        return [each for each in placed if each[2] not in here]

    def _admit(self, built: Built) -> Built:
        self.admission.admit(built)
        return built


def _store(admitted: Sequence[Built], revisions: dict[str, int], ledger: Ledger) -> None:
    for built in admitted:
        if isinstance(built.row, Memory):
            built.row.revision = revisions[built.row.project_id]
    _insert([built.row for built in admitted])
    dependents = []
    for built in admitted:
        dependents += built.extras
        for part in built.parts:
            setattr(part.row, part.kind.parent, built.row)
            dependents.append(part.row)
        for column, keys in built.links.items():
            own, other = column.m2m_column_name(), column.m2m_reverse_name()
            through = column.remote_field.through
            dependents += (through(**{own: built.row.pk, other: key}) for key in keys)
    _insert(dependents, ignore_conflicts=True)
    note_imported([built.row for built in admitted])
    for kind in {built.kind for built in admitted}:
        ledger.made(kind.name, (built.row.pk for built in admitted if built.kind is kind))


def _insert(rows: Sequence[Any], *, ignore_conflicts: bool = False) -> None:
    by_model = defaultdict(list)
    for row in rows:
        by_model[type(row)].append(row)
    for model, alike in by_model.items():
        model._base_manager.bulk_create(alike, batch_size=1000, ignore_conflicts=ignore_conflicts)
