"""Keeps a session in step with its events, whatever order they arrive in."""

from datetime import timedelta

from django.db.models import Max, Q

from memories import clock
from memories.access import Actor
from memories.errors import Conflict
from memories.models import Project
from memories.transactions import writing_to
from sessions_app import lifecycle
from sessions_app.attribution import find_own_session
from sessions_app.models import Event, Session

_FAR_AHEAD = timedelta(hours=1)  # Release 1.0 stored a wrong clock's times as they came.
OPENING = (Event.Kind.SESSION_START, Event.Kind.PROMPT)


def session_of(actor: Actor, project: Project, events: list[Event]) -> Session:
    """Finds or creates the one session of these events."""
    session = find_own_session(actor, project, events[0].session_id)
    session = session or _take_over(actor, project, events[0])
    if session is not None:
        session.project = project
        return session

    cwd = next((event.data["cwd"] for event in events if event.data.get("cwd")), None)
    started = lifecycle.start_session(
        actor, project, session_id=events[0].session_id, agent=events[0].agent, cwd=cwd
    )
    session = started.session
    times = [min(event.at, session.started_at) for event in events]
    if all(event.backfill for event in events):
        lifecycle.end_session(actor, session)
        session.ended_at = max(times)
    session.started_at, session.last_activity_at = min(times), max(times)
    session.save(update_fields=["started_at", "last_activity_at", "ended_at"])
    return session


def _take_over(actor: Actor, project: Project, event: Event) -> Session | None:
    """A host that was connected again has a new token, and carries on its conversations."""
    earlier = Session.objects.filter(
        id=event.session_id or "",
        project=project,
        agent=event.agent,
        principal__person=actor.person_id,
    )
    if session := earlier.first():
        with writing_to(project):
            session.principal_id = event.principal_id
            session.save(update_fields=["principal"])
    return session


def mark_unattended(session: Session) -> None:
    """For good: events come in any order, so a later one cannot tell that a person is back."""
    if session.attended:
        session.attended = False
        session.save(update_fields=["attended"])


def session_for_memory(actor: Actor, project: Project, event: Event) -> str | None:
    """What a person asked to have remembered is saved even when its session cannot take it."""
    if event.session_id is None or project.owner_id is not None:
        session = find_own_session(actor, project, event.session_id)
    else:
        try:
            session = session_of(actor, project, [event])
        except Conflict:
            return None
    return session.id if session and session.deleted_at is None else None


def follow(actor: Actor, session: Session, events: list[Event]) -> None:
    """Ends or reopens the session, and moves its times, once these events are stored."""
    now = clock.now()
    live = [event for event in events if not event.backfill]
    last_activity_at = max([session.last_activity_at, *(min(event.at, now) for event in live)])

    ends = any(event.kind == Event.Kind.SESSION_END for event in live)
    opens = any(event.kind in OPENING for event in live) or (
        session.status == Session.Status.ABANDONED and last_activity_at > session.last_activity_at
    )
    if ends or (opens and not session.is_active):
        latest = session.events.filter(backfill=False).aggregate(
            end=Max("at", filter=Q(kind=Event.Kind.SESSION_END, at__lt=now + _FAR_AHEAD)),
            opening=Max("at", filter=Q(kind__in=OPENING, at__lt=now + _FAR_AHEAD)),
        )
        end, opening = latest["end"], latest["opening"]
        if end is not None and (opening is None or end > opening):
            lifecycle.end_session(actor, session)
            session.ended_at = min(end, now)
        elif opens:
            lifecycle.resume_session(actor, session)

    session.started_at = min([session.started_at, *(event.at for event in events)])
    session.last_activity_at = last_activity_at
    session.save(update_fields=["started_at", "last_activity_at", "ended_at"])
