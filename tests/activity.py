from datetime import timedelta

from memories import clock
from memories.models import JournalEntry


def work_daily(project, days, *, until_days_ago=0):
    """Leaves the trace that a session on each of these days would."""
    return JournalEntry.objects.bulk_create(
        JournalEntry(
            project=project,
            action="session_start",
            actor_name="agent",
            actor_kind="agent",
            undoable=False,
            created_at=clock.now() - timedelta(days=until_days_ago + day),
        )
        for day in range(days)
    )
