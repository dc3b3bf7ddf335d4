"""The one record of every change of state, and the undo that reads it back.

An operation lists what it did to each row as a `Change`. To undo it, each change is handed, last
first, to the reverter that its app registered for that kind of row.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import models

from memories import limits
from memories.access import Actor
from memories.errors import Conflict
from memories.lib.text import clean_optional
from memories.models import Change, JournalEntry, Project, SweepRun
from memories.transactions import writing, writing_to_all

REASONS_SHOWN = 3


class CannotRevert(Conflict):
    """The row has moved on since the change. Undo leaves it alone and reports the message."""


@dataclass(frozen=True)
class Undoing:
    """What a reverter works with. `revision` is 0 for an entry that has no project.

    A reverter that cannot bring everything back says so in `remarks`. One whose work goes on after
    the commit adds a function instead, which is asked when the person is told.
    """

    actor: Actor
    revision: int
    skipped: list[str] = field(default_factory=list)
    remarks: list[str | Callable[[], str]] = field(default_factory=list)


@dataclass(frozen=True)
class Undone:
    entry: JournalEntry
    reverted: int
    skipped: list[str]
    remarks: Sequence[str | Callable[[], str]] = ()


Result = TypeVar("Result")
Row = TypeVar("Row", bound=models.Model)
Reverter = Callable[[Change, Undoing], None]
Reach = Callable[[Change], Iterable[Project]]

_reverters: dict[str, Reverter] = {}
_reaches: dict[str, Reach] = {}
_gathering: ContextVar[JournalEntry | None] = ContextVar("gathering", default=None)
_recorded: ContextVar[list[JournalEntry] | None] = ContextVar("recorded", default=None)


def reverts(kind: str, *, locks: Reach | None = None) -> Callable[[Reverter], Reverter]:
    """Registers the function that puts a row of this kind back to `change.before`.

    If it writes to other projects than the entry's, `locks` names them.
    """

    def register(reverter: Reverter) -> Reverter:
        _reverters[kind] = reverter
        if locks:
            _reaches[kind] = locks
        return reverter

    return register


def subject_of(change: Change, model: type[Row], noun: str) -> Row:
    """For a reverter: the row that was changed."""
    if (row := model._default_manager.filter(pk=change.subject_id).first()) is None:
        raise CannotRevert(f"{noun} {change.subject_id} no longer exists.")
    return row


def has_reverter(kind: str) -> bool:
    return kind in _reverters


def change(
    kind: str, subject_id: object, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Change:
    return Change(kind=kind, subject_id=str(subject_id), before=dict(before), after=dict(after))


def record(
    actor: Actor,
    action: str,
    project: Project | None,
    changes: Iterable[Change] = (),
    *,
    reason: str | None = None,
    run: SweepRun | None = None,
    undoable: bool = True,
) -> JournalEntry:
    """Call it inside the transaction that makes the changes."""
    changes = list(changes)
    if (whole := _gathering.get()) and whole.project == project:
        extend(whole, changes)
        return whole
    entry = JournalEntry(
        project=project,
        action=action,
        reason=clean_optional("reason", reason, limits.REASON) or "",
        actor_name=actor.name,
        actor_kind=actor.kind,
        person_id=actor.person_id,
        run=run,
        undoable=undoable and bool(changes),
    )
    entry.save(force_insert=True)
    extend(entry, changes)
    if (entries := _recorded.get()) is not None:
        entries.append(entry)
    return entry


def entries_of(operation: Callable[[], Result]) -> tuple[Result, list[JournalEntry]]:
    """Runs an operation. Returns its result, and just the entries that it made, oldest first."""
    entries: list[JournalEntry] = []
    outer = _recorded.set(entries)
    try:
        return operation(), entries
    finally:
        _recorded.reset(outer)


@contextmanager
def as_one(
    actor: Actor, action: str, project: Project, reason: str | None, *, undoable: bool = True
) -> Iterator[JournalEntry]:
    """Gathers all that is recorded for the project meanwhile into one entry, undone as a whole."""
    entry = record(actor, action, project, reason=reason)
    outer = _gathering.set(entry)
    try:
        yield entry
    finally:
        _gathering.reset(outer)
    entry.undoable = undoable and entry.changes.exists()
    entry.save(update_fields=["undoable"])


def extend(entry: JournalEntry, changes: list[Change]) -> None:
    """Adds to an entry, for work that commits in batches but is undone as a whole."""
    for item in changes:
        item.entry = entry
    Change.objects.bulk_create(changes)


def visible_entries(actor: Actor) -> models.QuerySet[JournalEntry]:
    """Of the entries without a project, administrators see all and other people their own."""
    if actor.administers and actor.reaches_all_projects:
        return actor.listed(JournalEntry.objects.all())
    unattached = models.Q(project=None)
    if not actor.administers:
        unattached &= models.Q(person=actor.person_id, person__isnull=False)
    return JournalEntry.objects.filter(models.Q(project__in=actor.projects()) | unattached)


def history(subject_id: str) -> models.QuerySet[JournalEntry]:
    entries = Change.objects.filter(subject_id=subject_id).values("entry")
    return JournalEntry.objects.filter(id__in=entries).order_by("-created_at", "-id")


def can_undo(actor: Actor, entry: JournalEntry) -> bool:
    """Whether to offer an undo of a visible entry."""
    allowed = actor.curates if entry.project_id else actor.administers
    return allowed and entry.undoable and entry.undone_by_id is None


def undo(actor: Actor, entry: JournalEntry, reason: str | None = None) -> Undone:
    if entry.project is None:
        actor.require_administrator()
    else:
        actor.require_curator(entry.project)
    with writing_to_all(_projects_of([entry])) as revisions:
        return _undo(Undoing(actor, revisions.get(entry.project_id or "", 0)), entry, reason)


def undo_run(actor: Actor, run: SweepRun) -> list[Undone]:
    entries = run.entries.filter(undoable=True, undone_by=None)
    return undo_all(actor, entries)


def undo_all(
    actor: Actor, entries: Iterable[JournalEntry], reason: str | None = None
) -> list[Undone]:
    """All or none, the newest first."""
    entries = sorted(entries, key=lambda entry: (entry.created_at, entry.id), reverse=True)
    with writing_to_all(_projects_of(entries)):
        return [undo(actor, entry, reason) for entry in entries]


def outcome_of(results: Iterable[Undone], refused: Iterable[str] = ()) -> str:
    """Says "Undone." alone only when all is as it was."""
    results = list(results)
    remarks = (each() if callable(each) else each for result in results for each in result.remarks)
    left = [
        *refused,
        *(reason for result in results for reason in result.skipped),
        *filter(None, remarks),
    ]
    return f"Partly undone. {some_of(left)}" if left else "Undone."


def some_of(reasons: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(reasons))
    rest = len(distinct) - REASONS_SHOWN
    more = [f"Others of the kind: {rest:,}."] if rest > 0 else []
    return " ".join([*distinct[:REASONS_SHOWN], *more])


def _projects_of(entries: list[JournalEntry]) -> list[Project]:
    reaching = Change.objects.filter(entry__in=entries, kind__in=_reaches)
    others = [project for item in reaching for project in _reaches[item.kind](item)]
    return [*(entry.project for entry in entries if entry.project), *others]


def _undo(undoing: Undoing, entry: JournalEntry, reason: str | None) -> Undone:
    entry = JournalEntry.objects.select_for_update().get(id=entry.id)
    if not entry.undoable:
        raise Conflict("This entry cannot be undone.", code="not_undoable")
    if entry.undone_by_id is not None:
        raise Conflict("This entry has been undone already.")

    reverted, skipped = [], undoing.skipped
    for item in entry.changes.order_by("-id"):
        try:
            with writing():
                _require_latest(item)
                _reverters[item.kind](item, undoing)
        except Conflict as obstacle:
            skipped.append(obstacle.message)
        else:
            reverted.append(change(item.kind, item.subject_id, item.after, item.before))
    if not reverted:
        raise Conflict(f"Nothing can be undone. {some_of(skipped)}")

    entry.undone_by = record(
        undoing.actor, "undo", entry.project, reverted, reason=reason, undoable=False
    )
    entry.save(update_fields=["undone_by"])
    return Undone(entry.undone_by, len(reverted), skipped, undoing.remarks)


def _require_latest(item: Change) -> None:
    """A row may have left this state and come back to it. Then the state is the later entry's."""
    later = Change.objects.filter(
        kind=item.kind, subject_id=item.subject_id, id__gt=item.id, entry__undone_by=None
    )
    for other in later.exclude(entry=item.entry_id).exclude(entry__action="undo"):
        if other.before and any(each in _effects(other) for each in _effects(item)):
            raise CannotRevert(
                f"{other.entry.actor_name} has changed {item.subject_id} again since. "
                "Undo that first."
            )


def _effects(item: Change) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in item.after.items() if item.before.get(name) != value]
