"""Keeps history in step with its sources, in the transaction that changes them."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_delete, post_save, pre_delete
from django.dispatch import receiver

from memories.governance.erasure import scrubbed
from memories.search.removals import note_removal
from memories.sweeps import wake
from sessions_app.history import documents
from sessions_app.history.entries import SWEEP
from sessions_app.history.exchanges import index_turns
from sessions_app.models import (
    Checkpoint,
    Commit,
    Event,
    Handoff,
    HistoryEntry,
    Passage,
    Session,
    Turn,
)
from sessions_app.signals import events_stored, session_moved

_TURNS_AT_ONCE = 100


def discard(entries: QuerySet[HistoryEntry]) -> None:
    """Deletes entries. The backlog makes them again from whatever is left of their sources."""
    if ids := list(entries.values_list("id", flat=True)):
        Turn.objects.filter(exchange__in=ids).update(is_indexed=False)
        HistoryEntry.objects.filter(id__in=ids).delete()
        wake(SWEEP)


def note_imported(rows: Sequence[Model]) -> None:
    """For rows that were inserted in bulk. The backlog may have seen a turn before its events."""
    if turn_ids := {row.turn_id for row in rows if isinstance(row, Event)}:
        Turn.objects.filter(id__in=turn_ids).update(is_indexed=False, is_trimmed=False)
    if any(isinstance(row, Event | Session | Checkpoint | Handoff | Commit) for row in rows):
        wake(SWEEP)


@receiver(events_stored)
def _index_events(session: Session, events: Sequence[Event], **_: Any) -> None:
    """Tool calls alone wait for the reply or the backlog, since a turn can have hundreds."""
    if any(event.kind not in (Event.Kind.TOOL, Event.Kind.RECALL) for event in events):
        waiting = session.turns.filter(is_indexed=False).order_by("started_at")
        index_turns(session, waiting[:_TURNS_AT_ONCE])


@receiver(session_moved)
def _follow_session(session: Session, **_: Any) -> None:
    if session.deleted_at:
        session.history.all().delete()
    elif session.turns.filter(exchange=None).update(is_indexed=False) or session.summary:
        wake(SWEEP)


@receiver(post_save, sender=Session)
def _index_summary(instance: Session, update_fields: Collection[str] | None, **_: Any) -> None:
    if update_fields and not {"summary", "title"}.isdisjoint(update_fields):
        documents.index_summary(instance)


@receiver(post_save, sender=Checkpoint)
def _index_checkpoint(instance: Checkpoint, **_: Any) -> None:
    documents.index_checkpoint(instance)


@receiver(post_save, sender=Handoff)
def _index_handoff(instance: Handoff, **_: Any) -> None:
    documents.index_handoff(instance)


@receiver(pre_delete, sender=Turn)
def _drop_exchange(instance: Turn, **_: Any) -> None:
    discard(HistoryEntry.objects.filter(turns=instance.pk))


@receiver(post_delete, sender=HistoryEntry)
def _note_removal(instance: HistoryEntry, **_: Any) -> None:
    note_removal(instance.project, [instance.id])


@receiver(scrubbed)
def _forget_erased(row: Model, **_: Any) -> None:
    """An erased phrase can span two passages, so its entry is made anew from the source."""
    entries = HistoryEntry.objects
    match row:
        case Event() if row.turn_id:
            discard(entries.filter(turns=row.turn_id))
        case Turn():
            discard(entries.filter(turns=row))
        case Session():
            discard(entries.filter(session=row, kind=HistoryEntry.Kind.SUMMARY))
        case Checkpoint() | Handoff() | Commit() | HistoryEntry():
            discard(entries.filter(id=row.pk))
        case Passage():
            discard(entries.filter(id=row.entry_id))
