from memories import journal
from rembric.dashboard.doors import Done, Visit, action, selected


@action
def undo(request: Visit) -> Done:
    entries = selected(request, journal.visible_entries(request.actor).select_related("project"))
    return Done(journal.outcome_of(journal.undo_all(request.actor, entries)))
