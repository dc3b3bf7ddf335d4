"""Decides which session a caller's write belongs to."""

from datetime import timedelta
from typing import Any

from django.db import connection
from django.dispatch import receiver

from memories import clock
from memories.access import Actor
from memories.errors import Conflict, NotFound
from memories.lib.sql import select_object, select_objects
from memories.models import Project
from memories.signals import session_used
from sessions_app.models import Session

RECENT_ACTIVITY = timedelta(minutes=30)

_OWN = "principal_id = %s AND project_id = %s"


def find_own_session(actor: Actor, project: Project, session_id: str | None) -> Session | None:
    """The caller's session of that id in this project, in any state."""
    if not session_id or not session_id.isprintable():
        return None
    return select_object(
        Session, f"{_OWN} AND id = %s", [actor.principal_id, project.id, session_id]
    )


def get_own_session(actor: Actor, project: Project, session_id: str) -> Session:
    """Another caller's session, or one in another project, looks like a missing one."""
    session = find_own_session(actor, project, session_id)
    if session is None:
        raise no_such_session()
    require_undeleted(session)
    return session


def sole_active_session(actor: Actor, project: Project, *, recent: bool = True) -> Session | None:
    """The only session that fits. Among several, the newest is never guessed."""
    where = f"{_OWN} AND status = %s AND deleted_at IS NULL"
    params = [actor.principal_id, project.id, Session.Status.ACTIVE.value]
    if recent:
        where += " AND last_activity_at >= %s"
        params.append(connection.ops.adapt_datetimefield_value(clock.now() - RECENT_ACTIVITY))
    found = select_objects(Session, f"{where} LIMIT 2", params)
    return found[0] if len(found) == 1 else None


def attribute(
    actor: Actor,
    project: Project,
    *,
    declared_id: str | None = None,
    explicit_id: str | None = None,
    pinned_id: str | None = None,
    closed_pin: bool = False,
) -> Session | None:
    """The session that the host declared, the model named, the connection pinned, or the only one.

    `closed_pin` keeps a pinned session that has ended, which can still take its summary.
    """
    if (declared := find_own_session(actor, project, declared_id)) and declared.is_open:
        return declared
    if explicit_id is not None:
        return get_own_session(actor, project, explicit_id)
    pinned = find_own_session(actor, project, pinned_id)
    if pinned and (pinned.is_open or (closed_pin and pinned.deleted_at is None)):
        return pinned
    return sole_active_session(actor, project)


def require_undeleted(session: Session) -> None:
    if session.deleted_at is not None:
        raise Conflict(f"Session {session.id} was deleted.", code="session_deleted")


def no_such_session() -> NotFound:
    return NotFound(
        "This caller has no such session in this project. Start one, and try again.",
        code="session_not_found",
    )


@receiver(session_used)
def note_activity(session_id: str, **_: Any) -> None:
    Session.objects.filter(id=session_id).update(last_activity_at=clock.now())
