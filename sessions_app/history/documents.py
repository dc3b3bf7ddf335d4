"""The entries that stand for one text each: a summary, a checkpoint, a handoff or a commit."""

from collections.abc import Callable
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from sessions_app.history.entries import Text, store
from sessions_app.models import Checkpoint, Commit, Handoff, HistoryEntry, Passage, Session

Kind = HistoryEntry.Kind


def index_summary(session: Session) -> None:
    entries = session.history.filter(kind=Kind.SUMMARY)
    if session.summary is None or session.deleted_at:
        entries.delete()
        return
    entry = entries.first() or HistoryEntry(project=session.project, kind=Kind.SUMMARY)
    entry.session, entry.author = session, session.author
    entry.occurred_at = session.last_summary_at or session.last_activity_at
    entry.agent, entry.branch = session.agent, session.branch or ""
    entry.is_automatic = not (session.summary_final and session.attended)
    _store(entry, session.title if session.title_final else None, session.summary)


def index_checkpoint(checkpoint: Checkpoint) -> None:
    # One that Rembric composed before a compaction only repeats the session's exchanges.
    if checkpoint.trigger != Checkpoint.Trigger.COMPACTION:
        entry = _entry_for(checkpoint, Kind.CHECKPOINT)
        entry.checkpoint, entry.owner_id = checkpoint, checkpoint.person_id
        entry.author = checkpoint.person.username
        entry.is_automatic = checkpoint.trigger != Checkpoint.Trigger.MANUAL
        _store(entry, checkpoint.label, checkpoint.text)


def index_handoff(handoff: Handoff) -> None:
    if handoff.session and handoff.session.deleted_at:
        return
    entry = _entry_for(handoff, Kind.HANDOFF)
    entry.handoff = handoff
    entry.author = handoff.author.username if handoff.author else handoff.actor_name
    stands = handoff.verdict != Handoff.Verdict.WITHDRAWN
    _store(entry, *((handoff.content, handoff.comments) if stands else ()))


def index_commit(commit: Commit) -> None:
    _store(entry_of_commit(commit), commit.message)


def entry_of_commit(commit: Commit) -> HistoryEntry:
    return HistoryEntry(
        id=commit.id,
        project=commit.project,
        owner_id=commit.owner_id,
        kind=Kind.COMMIT,
        commit=commit,
        occurred_at=commit.authored_at,
        author=commit.author,
        files=commit.paths,
    )


def missing() -> list[tuple[QuerySet[Any], Callable[[Any], None]]]:
    """What an upgrade, an import or an erasure has left without an entry, and what makes one."""
    summaries = HistoryEntry.objects.filter(session=OuterRef("pk"), kind=Kind.SUMMARY)
    checkpoints = Checkpoint.objects.exclude(trigger=Checkpoint.Trigger.COMPACTION)
    return [
        (Session.objects.live().filter(~Exists(summaries), summary__isnull=False), index_summary),
        (checkpoints.filter(entry=None, session__deleted_at=None), index_checkpoint),
        (Handoff.objects.filter(entry=None, session__deleted_at=None), index_handoff),
        (Commit.objects.filter(entry=None), index_commit),
    ]


def _entry_for(note: Checkpoint | Handoff, kind: HistoryEntry.Kind) -> HistoryEntry:
    entry = HistoryEntry.objects.filter(id=note.id).first() or HistoryEntry(id=note.id, kind=kind)
    entry.project, entry.session, entry.occurred_at = note.project, note.session, note.created_at
    if note.session:
        entry.agent, entry.branch = note.session.agent, note.session.branch or ""
    return entry


def _store(entry: HistoryEntry, *paragraphs: str | None) -> None:
    store(entry, [Text(Passage.Role.TEXT, "\n\n".join(filter(None, paragraphs)))])
