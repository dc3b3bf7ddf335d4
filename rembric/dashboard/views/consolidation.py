from django.conf import settings
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from memories import journal
from memories.access import Actor
from memories.admin.subjects import name_subjects
from memories.errors import Conflict
from memories.models import Change, Memory, Relation, SweepRun
from rembric.dashboard.handlers import Done, Visit, action, found, page
from rembric.dashboard.lists import Listing, tally
from rembric_client.plurals import counted
from sessions_app.sweeps import consolidate_now


def _visible_runs(actor: Actor) -> QuerySet[SweepRun]:
    reach = Q(project__in=actor.projects())
    return SweepRun.objects.filter(reach | Q(project=None) if actor.administers else reach)


@page
def run_list(request: Visit) -> HttpResponse:
    listing = Listing[SweepRun](request)
    projects = listing.projects()
    runs = _visible_runs(request.actor)
    if request.GET.get("project"):
        runs = runs.filter(project__in=projects)
    runs = runs.annotate(
        operations=Count("entries"),
        undone=Count("entries", filter=Q(entries__undone_by__isnull=False)),
    )
    if listing.choice("changed", "All runs", [("1", "Runs that changed something")]):
        runs = runs.filter(operations__gt=0)
    listing.paginate(runs.order_by("-created_at", "-id"))
    listing.prefetch("project")
    pairs = Relation.objects.filter(project__in=projects)
    context = {
        "listing": listing,
        "pending": tally(pairs.pending()),
        "orphaned": tally(pairs.filter(status=Relation.Status.ORPHANED)),
        "remind_after": settings.JUDGMENT_ORPHAN_AFTER,
        "give_up_after": settings.JUDGMENT_ORPHAN_DEADLINE,
    }
    return render(request, "dashboard/runs.html", context)


@page
def run_detail(request: Visit, key: str) -> HttpResponse:
    run = found(_visible_runs(request.actor).select_related("project"), key)
    listing = Listing[Change](request)
    listing.paginate(Change.objects.filter(entry__run=run).order_by("id"))
    ids = [change.subject_id for change in listing.rows]
    memories = request.actor.visible(Memory.objects.select_related("project")).in_bulk(ids)
    pairs = request.actor.visible(Relation.objects.select_related("source", "target")).in_bulk(ids)
    entries = list(run.entries.annotate(size=Count("changes")).order_by("id"))
    name_subjects(request, entries)
    context = {
        "run": run,
        "entries": entries,
        "can_undo": any(entry.undoable and not entry.undone_by_id for entry in entries),
        "listing": listing,
        "rows": [
            (change, memories.get(change.subject_id), pairs.get(change.subject_id))
            for change in listing.rows
        ],
    }
    return render(request, "dashboard/run.html", context)


@action
def run_now(request: Visit) -> Done:
    result = consolidate_now(request.actor)
    archived, orphaned = (
        sum(run["ops"].get(name, 0) for run in result["runs"]) for name in ("archives", "orphaned")
    )
    return Done(
        f"Archived {counted(archived, 'memory', 'memories')}, "
        f"gave up on {counted(orphaned, 'judgment')} "
        f"and purged {counted(len(result['purgedSessionIds']), 'empty session')}."
    )


@action
def undo_run(request: Visit, key: str) -> Done:
    results = journal.undo_run(request.actor, found(_visible_runs(request.actor), key))
    if not results:
        raise Conflict("This run has nothing left to undo.")
    return Done(journal.outcome_of(results))
