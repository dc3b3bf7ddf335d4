"""Reads history's entries whole."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet

from memories.access import Actor
from memories.models import Project
from sessions_app.history.exchanges import with_words
from sessions_app.models import Handoff, HistoryEntry, Passage
from sessions_app.prompts.authorship import authorship_of

Kind, Role = HistoryEntry.Kind, Passage.Role


class Part(NamedTuple):
    role: str
    text: str


class Neighbours(NamedTuple):
    before: HistoryEntry | None
    after: HistoryEntry | None


def visible_entries(actor: Actor) -> QuerySet[HistoryEntry]:
    """The projects' and the person's own. Not even an administrator finds another's here."""
    owners = Q(owner=None) | Q(owner=actor.keyboard_person_id)
    return actor.visible(HistoryEntry.objects.filter(owners))


def find_entries(actor: Actor, project: Project, ids: Sequence[str]) -> dict[str, HistoryEntry]:
    actor.require_read(project)
    return visible_entries(actor).filter(project=project).in_bulk(ids)


def parts_of(entry: HistoryEntry) -> list[Part]:
    """The text as its source holds it."""
    if entry.kind != Kind.EXCHANGE:
        return [Part(Role.TEXT, _text_of(entry))]
    parts = []
    for turn in with_words(entry.turns.all()):
        parts.append(Part(Role.PROMPT, authorship_of(turn.prompt).as_written))
        parts += [Part(Role.ERROR, line) for line in turn.errors]
        parts += [Part(Role.REPLY, reply) for reply in turn.replies]
    return [part for part in parts if part.text]


def neighbours_of(actor: Actor, entry: HistoryEntry) -> Neighbours:
    if entry.kind != Kind.EXCHANGE:
        return Neighbours(None, None)
    exchanges = visible_entries(actor).filter(session=entry.session_id, kind=Kind.EXCHANGE)
    exchanges = exchanges.order_by("occurred_at", "id")
    return Neighbours(
        exchanges.filter(occurred_at__lt=entry.occurred_at).last(),
        exchanges.filter(occurred_at__gt=entry.occurred_at).first(),
    )


def _text_of(entry: HistoryEntry) -> str:
    if entry.commit:
        return entry.commit.message
    if entry.handoff and entry.handoff.verdict == Handoff.Verdict.WITHDRAWN:
        return ""
    if entry.handoff:
        return f"{entry.handoff.content}\n\n{entry.handoff.comments}".strip()
    if entry.checkpoint:
        return entry.checkpoint.text
    return (entry.session and entry.session.summary) or ""
