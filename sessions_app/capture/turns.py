"""Gathers events into turns."""

from memories import clock
from sessions_app.models import Event, Session, Turn

_OUTSIDE_TURNS = (Event.Kind.SESSION_START, Event.Kind.SESSION_END)
_EXTENDED = ["started_at", "replied_at", "changed_at", "branch", "is_indexed", "is_trimmed"]


def place_in_turns(session: Session, events: list[Event], keys: list[str]) -> None:
    """Sets each unsaved event's turn, which the first event to name it creates.

    From a host that names no turns, each prompt starts one and the rest join the one before them.
    """
    named = {turn.key: turn for turn in session.turns.filter(key__in=set(keys) - {""})}
    touched: dict[str, Turn] = {}
    for event, key in sorted(zip(events, keys, strict=True), key=lambda pair: pair[0].at):
        if event.kind in _OUTSIDE_TURNS:
            continue
        if not key and event.kind == Event.Kind.PROMPT:
            key = event.key
        if key:
            turn: Turn | None = named.get(key) or named.setdefault(key, _start(session, event, key))
        else:
            turn = session.turns.filter(started_at__lte=event.at).order_by("started_at").last()
        if turn is not None:
            event.turn = touched.setdefault(turn.id, turn)
            _extend(event.turn, event)
    for turn in touched.values():
        turn.is_indexed = turn.is_trimmed = False
        turn.save(update_fields=_EXTENDED)


def _start(session: Session, event: Event, key: str) -> Turn:
    turn, _ = session.turns.get_or_create(
        key=key,
        defaults={
            "project_id": session.project_id,
            "person_id": event.person_id,
            "agent": event.agent,
            "backfill": event.backfill,
            "started_at": event.at,
        },
    )
    return turn


def _extend(turn: Turn, event: Event) -> None:
    turn.changed_at = clock.now()
    turn.started_at = min(turn.started_at, event.at)
    turn.branch = turn.branch or event.branch
    if event.kind == Event.Kind.REPLY and not event.subagent:
        turn.replied_at = max(turn.replied_at or event.at, event.at)
