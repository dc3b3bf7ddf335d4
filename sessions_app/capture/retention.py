"""Deletes traces once their project's policy has kept them long enough.

The days count from when the server stored them, so that late and backfilled ones get their time.
"""

from datetime import timedelta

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
        for expired, size in (
            (Turn.objects.filter(changed_at__lt=cutoff), TURNS_PER_BATCH),
            (Event.objects.filter(turn=None, created_at__lt=cutoff), EVENTS_PER_BATCH),
        ):
            found = expired.filter(project__in=projects).values_list("project", flat=True)[:1]
            for project in projects.filter(id__in=list(found)):
                with writing_to(project):
                    ids = list(expired.filter(project=project).values_list("pk", flat=True)[:size])
                    expired.filter(pk__in=ids).delete()
                return len(ids)
    return 0
