"""Whatever must read a whole table, such as what a purge would take, is counted on request."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import render

from memories import journal
from memories.access import Actor
from memories.errors import NotFound
from memories.governance import purging
from memories.transactions import writing
from rembric.dashboard import storage
from rembric.dashboard.doors import Done, Visit, action, counted, page
from rembric.dashboard.listing import Listing
from rembric.transfer.backups import taking
from sessions_app import sweeps


class Purge(NamedTuple):
    label: str
    rule: str
    candidates: Callable[[Actor], QuerySet[Any]]
    run: Callable[[Actor], list[str]]


PURGES = {
    "sessions": Purge(
        "Empty sessions",
        "Closed over an hour ago, and holding nothing.",
        sweeps.purgeable_sessions,
        sweeps.purge_empty_sessions,
    ),
    "memories": Purge(
        "Archived memories",
        "Archived on purpose, not by decay, and nothing refers to them.",
        purging.purgeable_memories,
        purging.purge_archived_memories,
    ),
    "prompts": Purge(
        "Deleted prompts",
        "Deleted, or replaced by a refined one.",
        purging.purgeable_prompts,
        purging.purge_prompts,
    ),
}


@page
def maintenance(request: Visit) -> HttpResponse:
    context = {
        "backups": taking.list_backups(request.actor),
        "database": storage.database_size(),
        "tables": storage.table_sizes() if request.GET.get("tables") else None,
        "purges": PURGES,
    }
    return render(request, "dashboard/maintenance.html", context)


@page
def purge_preview(request: Visit, name: str) -> HttpResponse:
    request.actor.require_administrator()
    purge = _purge(name)
    candidates = purge.candidates(request.actor)
    listing = Listing[Any](request)
    listing.paginate(candidates.order_by("pk"))
    listing.prefetch("project")
    context = {"name": name, "purge": purge, "total": candidates.count(), "listing": listing}
    return render(request, "dashboard/purge.html", context)


@action
def purge(request: Visit, name: str) -> Done:
    return Done(f"Purged {counted(len(_purge(name).run(request.actor)), 'row')}.")


def _purge(name: str) -> Purge:
    if name not in PURGES:
        raise NotFound("There is no such purge.")
    return PURGES[name]


@action
def back_up(request: Visit) -> Done:
    return Done(f"Backed up to {taking.take_backup(request.actor).name}.")


@page
def download_backup(request: Visit, name: str = "") -> HttpResponseBase:
    """Without a name, the newest. It holds private projects too, so the journal notes who asked."""
    newest = next((backup.name for backup in taking.list_backups(request.actor)), "")
    backup = taking.get_backup(request.actor, name or newest)
    with writing():
        journal.record(request.actor, "backup_download", None, reason=backup.name)
    return FileResponse(backup.path.open("rb"), as_attachment=True)
