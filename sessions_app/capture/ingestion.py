"""Stores a batch of events: each once, in any order, and whatever the others hold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from memories import limits
from memories.access import Actor
from memories.errors import Held, InvalidInput, Refusal
from memories.extraction.learnings import derive_title
from memories.models import Memory, Project
from memories.saving import Draft, save_memory
from memories.transactions import writing, writing_to
from oauth.models import Principal
from rembric_client.text import repair
from sessions_app.capture import clocks, health, receipts, sessions, turns
from sessions_app.capture.deleted import Deleted
from sessions_app.capture.shapes import Data, Envelope, Remembered, parse_event
from sessions_app.models import Event, Session, Turn
from sessions_app.notes.checkpoints import keep_automatic_checkpoints
from sessions_app.signals import events_stored

Result = dict[str, Any]


@dataclass
class _Arrival:
    envelope: Envelope
    data: Data
    result: Result = field(default_factory=dict)


def ingest(
    actor: Actor,
    project: Project,
    batch: Sequence[Any],
    *,
    client_version: str = "",
    sent_at: object = None,
) -> list[Result]:
    """One result for each event, in order. What is reported as stored has been committed."""
    actor.require_write(project)
    if len(batch) > limits.EVENTS_PER_BATCH:
        raise InvalidInput(
            f"events: has {len(batch):,} items; the limit is {limits.EVENTS_PER_BATCH}."
        )
    results = [{"id": _id_of(value)} for value in batch]
    arrivals = []
    for value, result in zip(batch, results, strict=True):
        try:
            arrivals.append(_Arrival(*parse_event(value), result))
        except Refusal as refusal:
            result |= _rejection(refusal)
    if not arrivals:
        return results
    clocks.correct([arrival.envelope for arrival in arrivals], sent_at)

    with writing_to(project):
        wanted = _sift(actor, project, arrivals)
        by_session = defaultdict(list)
        for arrival in wanted:
            if not isinstance(arrival.data, Remembered):
                by_session[arrival.envelope.session].append(arrival)
        for group in by_session.values():
            _store_group(actor, project, group)
        health.note_events(actor, project, [each.envelope for each in arrivals], client_version)

    # A save embeds its text, which must not happen under the lock.
    for arrival in wanted:
        if isinstance(arrival.data, Remembered):
            arrival.result |= _remember(actor, project, arrival.envelope, arrival.data)
    _answer_repeats(arrivals, wanted)
    return results


def _sift(actor: Actor, project: Project, arrivals: list[_Arrival]) -> list[_Arrival]:
    """Answers those that were stored before or are unwanted, and returns one of each other id."""
    keys = [arrival.envelope.id for arrival in arrivals]
    # An answer that was lost may be asked for again with the person's next token.
    senders = Principal.objects.filter(person=actor.person_id)
    stored = Event.objects.filter(principal__in=senders, project=project, key__in=keys)
    known = {event.key: event for event in stored.only("key", "kind", "data")}
    deleted = Deleted({arrival.envelope.session for arrival in arrivals})
    trimmed = _trimmed_turns([arrival.envelope for arrival in arrivals])
    wanted: dict[str, _Arrival] = {}
    for arrival in arrivals:
        if earlier := known.get(arrival.envelope.id):
            outcome = earlier.data if earlier.kind == Event.Kind.REMEMBER else {}
            arrival.result |= {"status": "duplicate", **outcome}
        elif (envelope := arrival.envelope).kind in Event.TRACES and (
            not project.capture
            or deleted.covers(envelope.session, envelope.moment)
            or (envelope.backfill and (envelope.session, envelope.turn) in trimmed)
        ):
            arrival.result["status"] = "dropped"
        else:
            wanted.setdefault(arrival.envelope.id, arrival)
    return list(wanted.values())


def _trimmed_turns(envelopes: list[Envelope]) -> set[tuple[str, str]]:
    """A second backfill must not bring back the tool calls that have expired."""
    if not (sessions := {each.session for each in envelopes if each.backfill}):
        return set()
    turns = Turn.objects.filter(session__in=sessions, is_trimmed=True)
    return set(turns.values_list("session", "key"))


def _answer_repeats(arrivals: list[_Arrival], wanted: list[_Arrival]) -> None:
    """An id that came twice in one batch shares the fate of its first copy."""
    firsts = {arrival.envelope.id: arrival.result for arrival in wanted}
    for arrival in arrivals:
        if "status" not in arrival.result:
            arrival.result |= firsts[arrival.envelope.id]
            if arrival.result["status"] == "stored":
                arrival.result["status"] = "duplicate"


def _store_group(actor: Actor, project: Project, group: list[_Arrival]) -> None:
    events = [_row(actor, project, each.envelope, each.data) for each in group]
    try:
        with writing():
            session = sessions.session_of(actor, project, events)
            if not (actor.attended and all(each.envelope.attended for each in group)):
                sessions.mark_unattended(session)
            if session.deleted_at is None:
                _store_in_session(actor, session, events, [each.envelope.turn for each in group])
            outcome = {"status": "stored" if session.deleted_at is None else "dropped"}
    except Refusal as refusal:
        outcome = _rejection(refusal)
    for arrival in group:
        arrival.result |= outcome


def _store_in_session(
    actor: Actor, session: Session, events: list[Event], turn_keys: list[str]
) -> None:
    turns.place_in_turns(session, events, turn_keys)
    Event.objects.bulk_create(events)
    receipts.record_injections(actor, events)
    keep_automatic_checkpoints(session, events)
    sessions.follow(actor, session, events)
    events_stored.send(Event, session=session, events=events)


def _row(actor: Actor, project: Project, envelope: Envelope, data: Data) -> Event:
    fields = data.model_dump(by_alias=True, exclude_unset=True)
    return Event(
        principal_id=actor.principal_id or "",
        person_id=actor.person_id or 0,
        project=project,
        key=envelope.id,
        session_id=envelope.session or None,
        kind=envelope.kind,
        at=envelope.moment,
        agent=envelope.agent,
        subagent=envelope.subagent,
        branch=envelope.branch,
        backfill=envelope.backfill,
        text=fields.pop(data.text_field, ""),
        data=fields,
    )


def _remember(actor: Actor, project: Project, envelope: Envelope, data: Remembered) -> Result:
    """If this stops between the memory and its event, the resent save is found to be a repeat."""
    event = _row(actor, project, envelope, Data())
    default_type = Memory.Type.PROJECT if project.owner_id is None else Memory.Type.USER
    try:
        draft = Draft(
            type=data.type or default_type,
            title=data.title.strip() or derive_title(data.text[: limits.MEMORY_CONTENT]) or "-",
            content=data.text,
            tags=data.tags,
        ).cleaned()
        event.session_id = sessions.session_for_memory(actor, project, event)
        saved = save_memory(actor, project, draft, session_id=event.session_id, agent=event.agent)
        event.data = {"memoryId": saved.memory.id}
        if saved.pending:
            event.data["mayConflictWith"] = [each.candidate.target.id for each in saved.pending]
    except Held as held:
        event.data = {"proposalId": held.proposal_ids[0], "message": held.message}
    except Refusal as refusal:
        return _rejection(refusal)
    with writing():
        Event.objects.bulk_create([event], ignore_conflicts=True)
    return {"status": "stored", **event.data}


def _id_of(value: Any) -> str | None:
    found = value.get("id") if isinstance(value, dict) else None
    return repair(found) if isinstance(found, str) else None


def _rejection(refusal: Refusal) -> Result:
    return {"status": "rejected", "code": refusal.code, "message": refusal.message}
