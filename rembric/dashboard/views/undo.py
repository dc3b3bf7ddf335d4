from memories import journal
from memories.transactions import writing
from rembric.dashboard.doors import Done, Visit, action, selected


@action
def undo(request: Visit) -> Done:
    entries = selected(request, journal.visible_entries(request.actor).select_related("project"))
    with writing():
        return report([journal.undo(request.actor, entry) for entry in reversed(entries)])


def report(results: list[journal.Undone]) -> Done:
    skipped = [reason for result in results for reason in result.skipped]
    return Done(f"Partly undone. {' '.join(skipped[:3])}" if skipped else "Undone.")
