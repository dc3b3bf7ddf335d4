"""Erases from stored blocks, which cut and reflow text so that a search for it would miss it."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from memories.governance.erasure import MARK, erasing
from memories.models import Memory
from sessions_app.models import Event, Handoff, Session
from sessions_app.recall.block import Section, as_data

_FROM_SESSIONS = {
    section.heading
    for section in (
        Section.STOPPED,
        Section.CHECKPOINT,
        Section.UNFINISHED,
        Section.HANDOFFS,
        Section.ANSWERS,
    )
}


@receiver(erasing, sender=Memory)
@receiver(erasing, sender=Handoff)
def _erase_entries(ids: Sequence[str], **_: Any) -> None:
    labels = tuple(f"- [{as_data(id)}] " for id in ids)
    for label in labels:
        _erase_lines(
            _blocks().filter(text__contains=label), lambda _, line: line.startswith(labels)
        )


@receiver(erasing, sender=Session)
def _erase_briefings(ids: Sequence[str], **_: Any) -> None:
    """A briefing does not say which session it drew on, so all that could have are cut."""
    for session in Session.objects.filter(id__in=ids):
        later = _blocks().filter(project=session.project_id, created_at__gte=session.started_at)
        briefings = later.filter(text__contains=f"<{Section.STOPPED.tag}")
        _erase_lines(briefings, lambda heading, _: heading in _FROM_SESSIONS)


def _blocks() -> QuerySet[Event]:
    return Event.objects.filter(kind=Event.Kind.RECALL).only("text")


def _erase_lines(events: QuerySet[Event], is_erased: Callable[[str, str], bool]) -> None:
    for event in events:
        heading, lines = "", []
        for line in event.text.split("\n"):
            heading = line if line.startswith("## ") else heading
            lines.append(
                f"- {MARK}" if line.startswith("- ") and is_erased(heading, line) else line
            )
        event.text = "\n".join(lines)
        event.save(update_fields=["text"])
