"""Tidying sessions away, and the consolidation that an operator asks for."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings

from memories import clock, journal
from memories.access import Actor
from memories.errors import Forbidden
from memories.governance import purging
from memories.governance.consolidation import consolidate
from memories.models import Project
from memories.transactions import writing_to
from sessions_app.lifecycle import move
from sessions_app.models import Session, SessionQuerySet

BATCH = 100
EMPTY_SESSIONS_KEPT = timedelta(hours=1)


def abandon_stale_sessions(actor: Actor) -> int:
    """Abandons one batch. Each has its own journal entry, so that each can be undone alone."""
    stale = Session.objects.active().filter(
        last_activity_at__lt=clock.now() - settings.SESSION_ABANDON_AFTER
    )
    project = Project.objects.filter(id__in=stale.values("project")).first()
    if project is None:
        return 0
    with writing_to(project):
        # Locked, because noting activity does not take the project's lock.
        sessions = list(stale.filter(project=project).select_for_update()[:BATCH])
        for session in sessions:
            changes = [move(session, status=Session.Status.ABANDONED)]
            journal.record(actor, "session_abandon", project, changes, reason="Idle for too long.")
    return len(sessions)


def purgeable_sessions(actor: Actor) -> SessionQuerySet:
    """Sessions that closed over an hour ago, and hold nothing."""
    closed = Session.objects.live().filter(ended_at__lt=clock.now() - EMPTY_SESSIONS_KEPT)
    empty = closed.exclude(id__in=closed.not_empty().values("id"))
    return purging.unprotected(actor.visible(empty))


def purge_empty_sessions(
    actor: Actor, seconds: float = math.inf, *, only: Sequence[str] | None = None
) -> list[str]:
    _require_operator(actor)
    rows = purging.among(purgeable_sessions(actor), only)
    return purging.purge(actor, rows, "session", "session_purge", seconds=seconds)


def consolidate_now(actor: Actor) -> dict[str, Any]:
    """Consolidates every live project in reach. Returns `/admin/consolidation/run`'s result."""
    _require_operator(actor)
    runs = [consolidate(actor, project) for project in actor.projects().live()]
    return {
        "runs": [
            {"scope": {"projectId": run.project_id}, "runId": run.id, "ops": run.counts}
            for run in runs
        ],
        "skipped": [],
        "purgedSessionIds": purge_empty_sessions(actor),
    }


def _require_operator(actor: Actor) -> None:
    if not (actor.administers or actor.has_admin_scope):
        raise Forbidden("Only an administrator, or their token with scope `*`, may do this.")
