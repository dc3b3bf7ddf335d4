"""Reads turns and events. They are their owner's; an administrator's look is journaled."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple

from django.db.models import Q, QuerySet
from pydantic import Field

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import InvalidInput, NotFound
from memories.models import Project
from memories.transactions import writing
from oauth.models import Person
from sessions_app.block import PERSONAL
from sessions_app.capture import shapes
from sessions_app.models import Event, Turn

ONE_LOOK = timedelta(minutes=10)

_PERSONAL_ENTRY = re.compile(rf"^- (?:\[[^\]\n]*\] )?\({PERSONAL}\) .*", re.MULTILINE)
_CURSOR = re.compile(r"(\d{1,14})-(\d{1,18})", re.ASCII)


class ActivityQuery(shapes.Shape):
    kind: shapes.Key = ""
    session: shapes.Key = ""
    since: Annotated[int, Field(ge=0, le=shapes.LATEST_MILLISECOND)] = 0
    order: Literal["oldest", "newest"] = "oldest"
    limit: Annotated[int, Field(ge=1, le=limits.ACTIVITY_PAGE)] = 100
    cursor: str = ""


class Activity(NamedTuple):
    events: list[dict[str, Any]]
    cursor: str | None


def turns_of(actor: Actor, person: Person) -> QuerySet[Turn]:
    if person.pk != actor.person_id:
        actor.require_administrator()
        _record_look(actor, None, "person", person.pk)
    return _turns(actor).filter(person=person)


def get_turn(actor: Actor, turn_id: str) -> Turn:
    turns = _turns(actor).select_related("project", "session", "person")
    turn = turns.filter(id=turn_id).first() if turn_id.isprintable() else None
    if turn is None or not actor.can_read_traces_of(turn.person_id):
        raise NotFound("There is no such turn. It may have expired.")
    if turn.person_id != actor.person_id:
        _record_look(actor, turn.project, "turn", turn.id)
    return turn


def text_for(actor: Actor, event: Event) -> str:
    """A block can quote its owner's private project, which not even an administrator reaches."""
    if event.kind != Event.Kind.RECALL or (
        event.person_id == actor.person_id and actor.reaches_private
    ):
        return event.text
    return _PERSONAL_ENTRY.sub(f"- ({PERSONAL}, and hidden from you)", event.text)


def activity(actor: Actor, project: Project, query: ActivityQuery) -> Activity:
    """One page of the events of the actor's person, whichever of their tokens sent them."""
    actor.require_read(project)
    events = Event.objects.filter(
        person=actor.person_id, project=project, at__gte=shapes.from_milliseconds(query.since)
    ).filter(session__deleted_at=None)
    if query.kind:
        events = events.filter(kind=query.kind)
    if query.session:
        events = events.filter(session=query.session)
    if query.cursor:
        events = events.filter(_beyond(query.cursor, "gt" if query.order == "oldest" else "lt"))
    order = ("at", "id") if query.order == "oldest" else ("-at", "-id")
    found = list(events.select_related("turn").order_by(*order)[: query.limit + 1])

    page = found[: query.limit]
    more = len(found) > len(page)
    cursor = f"{shapes.to_milliseconds(page[-1].at)}-{page[-1].id}" if more else None
    return Activity([_as_sent(actor, event) for event in page], cursor)


def _turns(actor: Actor) -> QuerySet[Turn]:
    return actor.visible(Turn.objects.filter(session__deleted_at=None))


def _record_look(actor: Actor, project: Project | None, kind: str, subject_id: object) -> None:
    """Paging and typing in a search box are one look, not many."""
    looks = journal.history(str(subject_id)).filter(action="traces_view", person=actor.person_id)
    if looks.filter(created_at__gte=clock.now() - ONE_LOOK).exists():
        return
    with writing():
        changes = [journal.change(kind, subject_id, {}, {})]
        journal.record(actor, "traces_view", project, changes, undoable=False)


def _beyond(cursor: str, lookup: str) -> Q:
    parts = _CURSOR.fullmatch(cursor)
    if parts is None:
        raise InvalidInput("cursor: pass the one that the previous page returned.")
    at = shapes.from_milliseconds(int(parts[1]))
    return Q(**{f"at__{lookup}": at}) | Q(at=at, **{f"id__{lookup}": int(parts[2])})


def _as_sent(actor: Actor, event: Event) -> dict[str, Any]:
    text_field = shapes.DATA_SHAPES[event.kind].text_field
    has_text = event.text or event.kind in Event.TRACES - {Event.Kind.CHECKPOINT}
    optional = {
        "session": event.session_id,
        "turn": event.turn and event.turn.key,
        "subagent": event.subagent,
        "branch": event.branch,
        "backfill": event.backfill,
    }
    return {
        "id": event.key,
        "kind": event.kind,
        "at": shapes.to_milliseconds(event.at),
        "agent": event.agent,
        **{name: value for name, value in optional.items() if value},
        "data": event.data | ({text_field: text_for(actor, event)} if has_text else {}),
    }
