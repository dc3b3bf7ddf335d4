"""Deletes traces once their project's policy has kept them long enough.

The days count from when the server stored them, so that late and backfilled ones get their time.
"""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from memories import clock
from memories.models import Project
from memories.transactions import writing_to
from sessions_app.models import Event, Turn

TURNS_PER_BATCH = 20
EVENTS_PER_BATCH = 500


def expire_traces() -> int:
    """Deletes one batch of turns, or else of the events outside any turn. Returns how many."""
    for days in Project.objects.order_by().values_list("retention_days", flat=True).distinct():
        cutoff = clock.now() - timedelta(days=days)
        projects = Project.objects.filter(retention_days=days)
        turns = Turn.objects.filter(project__in=projects, changed_at__lt=cutoff)
        events = Event.objects.filter(project__in=projects, turn=None, created_at__lt=cutoff)
        if deleted := _delete(turns, TURNS_PER_BATCH) or _delete(events, EVENTS_PER_BATCH):
            return deleted
    return 0


def _delete(expired: QuerySet[Any], most: int) -> int:
    project = Project.objects.filter(id__in=expired.values("project")[:1]).first()
    if project is None:
        return 0
    with writing_to(project):
        ids = list(expired.filter(project=project).values_list("pk", flat=True)[:most])
        expired.filter(pk__in=ids).delete()
    return len(ids)
