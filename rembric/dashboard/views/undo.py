from django.db.models import Q, QuerySet

from memories import journal
from memories.access import Actor
from memories.models import JournalEntry
from memories.transactions import writing
from rembric.dashboard.doors import Done, Visit, action, selected


def visible_entries(actor: Actor) -> QuerySet[JournalEntry]:
    reach = Q(project__in=actor.projects())
    return JournalEntry.objects.filter(reach | Q(project=None) if actor.administers else reach)


@action
def undo(request: Visit) -> Done:
    entries = selected(request, visible_entries(request.actor).select_related("project"))
    with writing():
        return report([journal.undo(request.actor, entry) for entry in reversed(entries)])


def report(results: list[journal.Undone]) -> Done:
    skipped = [reason for result in results for reason in result.skipped]
    return Done(f"Partly undone. {' '.join(skipped[:3])}" if skipped else "Undone.")
