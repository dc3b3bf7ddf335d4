"""This app's part in erasure. An erased session keeps its row, because memories point to it."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from memories.governance.erasure import MARK, erasable, erasing
from memories.models import Memory, Proposal
from sessions_app.block import Section, as_data
from sessions_app.models import (
    Checkpoint,
    Commit,
    Event,
    Handoff,
    HistoryEntry,
    Pin,
    Session,
    SummaryVersion,
    Turn,
)
from sessions_app.summaries import EMPTY

_FROM_OWN_SESSIONS = {
    section.heading
    for section in (
        Section.STOPPED,
        Section.CHECKPOINT,
        Section.UNFINISHED,
        Section.OTHER_THREADS,
        Section.LAST_TIME,
    )
}
_FROM_HANDOFFS = {Section.HANDOFFS.heading, Section.ANSWERS.heading}


def _blank_sessions(sessions: QuerySet[Session]) -> None:
    for model in (HistoryEntry, SummaryVersion, Checkpoint, Handoff, Event, Turn):
        model._default_manager.filter(session__in=sessions).delete()
    Proposal.objects.filter(session__in=sessions, kind__regex="^(session|handoff)_").delete()
    sessions.update(description=None, **EMPTY)


erasable(Session, "session", text="summary", remove=_blank_sessions)
erasable(Handoff, "handoff", title="content", text="content")
erasable(Commit, "commit", title="subject", text="message")
erasable(Pin, "pin", title="text", text="text")


# Stored blocks cut and reflow text, so that a search for it would miss it there.
@receiver(erasing, sender=Memory)
@receiver(erasing, sender=Handoff)
@receiver(erasing, sender=Commit)
def _erase_entries(ids: Sequence[str], **_: Any) -> None:
    labels = tuple(f"- [{as_data(id)}] " for id in ids)
    blocks = _blocks().filter(text__contains=labels[0]) if len(labels) == 1 else _blocks()
    _erase_lines(blocks, lambda _, line: line.startswith(labels))


@receiver(erasing, sender=Session)
def _erase_briefings(ids: Sequence[str], **_: Any) -> None:
    for session in Session.objects.filter(id__in=ids):
        erase_from_blocks(session, list(session.history.values_list("id", flat=True)))
        if session.handoffs.exists():
            _erase_lines(_since(session), lambda heading, _: heading in _FROM_HANDOFFS)


def erase_from_blocks(session: Session, entry_ids: Sequence[str]) -> None:
    """Leads to these entries go. So do its person's later threads, which name no source."""
    labels = tuple(f"- [{id}] " for id in entry_ids)
    teammates, author = Section.TEAMMATES.heading, session.author
    _erase_lines(
        _since(session),
        lambda heading, line: line.startswith(labels) or (heading == teammates and author in line),
    )
    own = _since(session).filter(person=session.principal.person_id)
    _erase_lines(own, lambda heading, _: heading in _FROM_OWN_SESSIONS)


def _since(session: Session) -> QuerySet[Event]:
    return _blocks().filter(project=session.project_id, created_at__gte=session.started_at)


def _blocks() -> QuerySet[Event]:
    return Event.objects.filter(kind=Event.Kind.RECALL).only("text")


def _erase_lines(events: QuerySet[Event], is_erased: Callable[[str, str], bool]) -> None:
    for event in events.iterator():
        heading, lines = "", []
        for line in event.text.split("\n"):
            heading = line if line.startswith("## ") else heading
            lines.append(
                f"- {MARK}" if line.startswith("- ") and is_erased(heading, line) else line
            )
        if event.text != (text := "\n".join(lines)):
            Event.objects.filter(id=event.id).update(text=text)
