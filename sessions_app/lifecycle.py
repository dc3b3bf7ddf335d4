"""Starting, ending, resuming, abandoning and deleting sessions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from django.db import IntegrityError

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, Forbidden
from memories.ids import new_id
from memories.lib.text import clean, clean_optional
from memories.models import Change, JournalEntry, Project, Proposal
from memories.proposals import Proposed, Write, approves, propose
from memories.transactions import writing, writing_to
from rembric_client.redaction import redact
from rembric_client.text import snippet
from sessions_app.attribution import (
    find_own_session,
    no_such_session,
    note_activity,
    require_undeleted,
    sole_active_session,
)
from sessions_app.models import Session
from sessions_app.signals import session_moved


class Started(NamedTuple):
    session: Session
    created: bool


class Resumed(NamedTuple):
    previous_status: str
    previous_ended_at: datetime | None


def start_session(
    actor: Actor,
    project: Project,
    *,
    session_id: str | None = None,
    agent: str | None = None,
    description: str | None = None,
    cwd: str | None = None,
) -> Started:
    """Creates a session. Given an id that the caller holds already, it only notes activity."""
    actor.require_write(project)
    if actor.principal_id is None:
        raise Forbidden("A session belongs to a token or an OAuth client.")
    session = Session(
        id=session_id or new_id(),
        principal_id=actor.principal_id,
        project=project,
        agent=clean_optional("agent", agent, limits.NAME) or "unknown",
        description=clean_optional("description", description, limits.SESSION_DESCRIPTION),
        title=_provisional_title(cwd or ""),
        attended=actor.attended,
    )
    # The session itself never waits: hosts and later writes depend on it.
    held_description = session.description if actor.needs_approval(project) else None
    if held_description:
        session.description = None
    with writing_to(project):
        if known := find_own_session(actor, project, session_id):
            note_activity(known.id)
            return Started(known, created=False)
        try:
            with writing():
                session.save(force_insert=True)
        except IntegrityError:
            raise Conflict(
                "That session id is in use by another token or in another project.",
                code="id_collision",
            ) from None
        changes = [journal.change("session", session.id, {}, _state(session))]
        journal.record(actor, "session_start", project, changes)
        if held_description:
            held = Proposed(
                kind="session_description", text=held_description, session_id=session.id
            )
            propose(actor, project, [held])
    return Started(session, created=True)


@approves("session_description", "Describe a session")
def _approve_description(actor: Actor, proposal: Proposal) -> Write:
    description = clean("text", proposal.text, limits.SESSION_DESCRIPTION)

    def write() -> None:
        Session.objects.filter(proposals=proposal).update(description=description)
        change = journal.change("description", proposal.session_id, {}, {"described": True})
        journal.record(actor, "session_describe", proposal.project, [change])

    return write


def adopt_or_start_session(
    actor: Actor,
    project: Project,
    preferred_ids: list[str | None],
    *,
    agent: str | None = None,
    description: str | None = None,
) -> Started:
    """Takes up the session that the host has started for this conversation, if there is one."""
    actor.require_write(project)
    with writing_to(project):
        preferred = (find_own_session(actor, project, key) for key in preferred_ids)
        adopted = (
            next((session for session in preferred if session and session.is_open), None)
            or sole_active_session(actor, project)
            or sole_active_session(actor, project, recent=False)
        )
        return start_session(
            actor,
            project,
            session_id=adopted.id if adopted else None,
            agent=agent,
            description=description,
        )


def end_session(actor: Actor, session: Session) -> bool:
    """Returns whether this call ended it. An abandoned session stays abandoned."""
    with changing(actor, session):
        require_undeleted(session)
        if not session.is_active:
            return False
        _record(actor, "session_end", session, status=Session.Status.ENDED)
    return True


def resume_session(actor: Actor, session: Session) -> Resumed:
    with changing(actor, session):
        require_undeleted(session)
        resumed = Resumed(session.status, session.ended_at)
        if not session.is_active:
            _record(actor, "session_resume", session, status=Session.Status.ACTIVE)
    return resumed


def abandon_session(actor: Actor, session: Session) -> JournalEntry | None:
    with changing(actor, session):
        if session.status == Session.Status.ENDED:
            raise Conflict(f"Session {session.id} has ended.", code="session_already_ended")
        return _record(actor, "session_abandon", session, status=Session.Status.ABANDONED)


def delete_session(actor: Actor, session: Session) -> JournalEntry | None:
    """Hides the session. Its memories keep their link to it."""
    actor.require_curator(session.project)
    with changing(actor, session):
        return _record(actor, "session_delete", session, deleted=True)


def undelete_session(actor: Actor, session: Session) -> JournalEntry | None:
    actor.require_curator(session.project)
    with changing(actor, session):
        return _record(actor, "session_undelete", session, deleted=False)


@contextmanager
def changing(actor: Actor, session: Session) -> Iterator[None]:
    """A write transaction in which `session` is up to date and nobody else changes it."""
    project = session.project
    actor.require_session_owner(project, session.principal_id)
    with writing_to(project):
        try:
            session.refresh_from_db()
        except Session.DoesNotExist:
            raise no_such_session() from None
        session.project = project
        yield


def move(session: Session, **wanted: Any) -> Change:
    """Sets `status` or `deleted`. Call it inside `writing_to`."""
    before = _state(session)
    after = before | wanted
    now = clock.now()
    session.deleted_at = (session.deleted_at or now) if after["deleted"] else None
    fields = ["deleted_at"]
    if after["status"] != session.status:
        session.status = after["status"]
        session.ended_at = None if session.is_active else now
        fields += ["status", "ended_at"]
        if session.is_active:
            session.last_activity_at = now
            fields.append("last_activity_at")
    session.save(update_fields=fields)
    session_moved.send(Session, session=session)
    return journal.change("session", session.id, before, after)


def _record(actor: Actor, action: str, session: Session, **wanted: Any) -> JournalEntry | None:
    if wanted.items() <= _state(session).items():
        return None
    return journal.record(actor, action, session.project, [move(session, **wanted)])


def _state(session: Session) -> dict[str, Any]:
    return {"status": session.status, "deleted": session.deleted_at is not None}


def _provisional_title(cwd: str) -> str:
    folder = re.split(r"[\\/]", cwd.rstrip("\\/"))[-1].replace("\0", "") or "session"
    return clean("title", f"{snippet(redact(folder), 80)} · {clock.now():%H:%M} UTC", limits.TITLE)


@journal.reverts("session")
def _revert_session(change: Change, undoing: journal.Undoing) -> None:
    session = Session.objects.filter(id=change.subject_id).first()
    if session is None or _state(session) != change.after:
        raise journal.CannotRevert(f"Session {change.subject_id} has changed since.")
    move(session, **(change.before or {"deleted": True}))


@journal.reverts("description")
def _revert_description(change: Change, undoing: journal.Undoing) -> None:
    Session.objects.filter(id=change.subject_id).update(description=None)
