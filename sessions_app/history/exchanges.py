"""Makes turns into exchanges: a prompt and its reply, with the "yes" and "/commit" after them."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from django.db import OperationalError
from django.db.models import Prefetch, QuerySet

from memories.transactions import writing
from sessions_app.extraction.commands import has_failed
from sessions_app.extraction.episodes import step_of
from sessions_app.extraction.errors import line_meant
from sessions_app.history.entries import Text, store
from sessions_app.history.sharing import assign_owner
from sessions_app.models import Event, HistoryEntry, Passage, Session, Turn
from sessions_app.prompts.authorship import Origin, authorship_of

logger = logging.getLogger(__name__)

MOST_TURNS = 20  # In one exchange. An agent that is told to go on all day starts another.
_MOST_FILES = 100
_MOST_ERRORS = 8


def with_words(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    """In order, with `prompt` and `reply` at hand, but without their tool calls."""
    spoken = Event.objects.filter(kind__in=(Event.Kind.PROMPT, Event.Kind.REPLY), subagent="")
    return turns.order_by("started_at", "id").prefetch_related(Prefetch("events", spoken))


def index_turns(session: Session, turns: QuerySet[Turn]) -> None:
    """Brings the exchanges of these turns up to date. Call it inside `writing_to`."""
    ids = list(turns.values_list("id", flat=True))
    chosen = Turn.objects.filter(id__in=ids)
    try:
        with writing():
            if session.deleted_at is None:
                _index(session, with_words(chosen))
    except OperationalError:
        raise  # Such as a full disk, which is no fault of these turns.
    except Exception:
        # The events are safe, and one turn that cannot be read must not hold up the others.
        logger.exception("Could not add turns of session %s to history.", session.id)
    chosen.update(is_indexed=True)


def _index(session: Session, turns: Iterable[Turn]) -> None:
    changed: dict[str, None] = {}
    for turn in turns:
        _note_tool_calls(turn)
        exchange_id = _exchange_before(turn) or turn.id
        if exchange_id == turn.id:
            _ensure_exchange(session, turn)
        if turn.exchange_id not in (None, exchange_id):
            changed[turn.exchange_id] = None
            later = Turn.objects.filter(exchange=turn.exchange_id, started_at__gt=turn.started_at)
            later.update(exchange=exchange_id)
        turn.exchange_id = exchange_id
        turn.save(update_fields=["exchange", "edited_files", "read_files", "errors"])
        changed[exchange_id] = None
    for entry in HistoryEntry.objects.filter(id__in=changed):
        entry.project = session.project
        _renew(entry, session)


def _exchange_before(turn: Turn) -> str | None:
    """The exchange that the turn goes on with, if it has no subject of its own."""
    if not authorship_of(turn.prompt).is_filler:
        return None
    earlier = Turn.objects.filter(session=turn.session_id, started_at__lt=turn.started_at)
    exchange_id = earlier.order_by("-started_at").values_list("exchange", flat=True).first()
    if exchange_id is None or earlier.filter(exchange=exchange_id).count() >= MOST_TURNS:
        return None
    return str(exchange_id)


def _ensure_exchange(session: Session, turn: Turn) -> None:
    if turn.exchange_id != turn.id:
        fields: dict[str, Any] = {
            "project_id": turn.project_id,
            "owner_id": turn.person_id,
            "kind": HistoryEntry.Kind.EXCHANGE,
            "session": session,
            "occurred_at": turn.started_at,
            "author": session.author,
            "revision": 0,
        }
        HistoryEntry.objects.get_or_create(id=turn.id, defaults=fields)


def _note_tool_calls(turn: Turn) -> None:
    edited, read, errors = [*turn.edited_files], [*turn.read_files], [*turn.errors]
    for call in Event.objects.filter(turn=turn, kind=Event.Kind.TOOL).order_by("at", "id"):
        step = step_of(call)
        if not step.failed:
            (edited if step.category == "edit" else read).extend(step.files)
        if step.command and not call.data.get("interrupted") and has_failed(step):
            errors.append(line_meant(step.output))
    turn.edited_files = _distinct(edited, _MOST_FILES)
    turn.read_files = _distinct((path for path in read if path not in edited), _MOST_FILES)
    turn.errors = _distinct(errors, _MOST_ERRORS)


def _renew(entry: HistoryEntry, session: Session) -> None:
    turns = list(with_words(entry.turns.all()))
    if not turns:
        entry.delete()
        return
    first = turns[0]
    entry.occurred_at, entry.agent = first.started_at, first.agent
    entry.branch = next((turn.branch for turn in turns if turn.branch), "")
    entry.origin = authorship_of(first.prompt).origin
    entry.is_automatic = not session.attended
    entry.files = _distinct((path for turn in turns for path in turn.edited_files), _MOST_FILES)
    read = _distinct((path for turn in turns for path in turn.read_files), _MOST_FILES)
    assign_owner(entry, first.person_id)
    store(entry, (text for turn in turns for text in _texts(turn)), read)


def _texts(turn: Turn) -> Iterator[Text]:
    prompt = authorship_of(turn.prompt)
    if prompt.origin == Origin.NOTIFICATION:
        # The rest is a tool's output, and the reply says what mattered in it.
        yield Text(Passage.Role.PROMPT, prompt.title)
    elif not prompt.is_filler:
        yield Text(Passage.Role.PROMPT, prompt.as_written)
    yield from (Text(Passage.Role.ERROR, line) for line in turn.errors)
    yield from (Text(Passage.Role.REPLY, reply) for reply in turn.replies)


def _distinct(values: Iterable[str], most: int) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))[:most]
