"""Whatever must read a whole table, such as what a purge would take, is counted on request."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.shortcuts import render

from memories import journal
from memories.access import Actor
from memories.errors import Conflict, NotFound
from memories.governance import purging
from memories.transactions import writing
from rembric.dashboard.handlers import Done, Visit, action, page
from rembric.dashboard.lists import Listing
from rembric.storage import sizes
from rembric.transfer.backups import creation
from rembric_client.plurals import counted
from sessions_app import sweeps

IDS_AT_ONCE = 1_000


class Purge(NamedTuple):
    label: str
    rule: str
    candidates: Callable[[Actor], QuerySet[Any]]
    run: Callable[..., list[str]]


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
        "backups": creation.list_backups(request.actor),
        "database": sizes.database_size(),
        "tables": sizes.table_sizes() if request.GET.get("tables") else None,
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
    ids = _ids(candidates)
    context = {
        "name": name,
        "purge": purge,
        "total": len(ids),
        "seen": _digest(ids),
        "listing": listing,
    }
    return render(request, "dashboard/purge.html", context)


@action
def purge(request: Visit, name: str) -> Done:
    request.actor.require_administrator()
    chosen = _purge(name)
    ids = _ids(chosen.candidates(request.actor))
    if request.POST.get("seen") != _digest(ids):
        raise Conflict(
            "The list has changed since you opened it, so nothing was purged. Check it again."
        )
    batches = (ids[n : n + IDS_AT_ONCE] for n in range(0, len(ids), IDS_AT_ONCE))
    purged = sum(len(chosen.run(request.actor, only=batch)) for batch in batches)
    spared = (
        f" Spared {len(ids) - purged:,} that came into use meanwhile." if purged < len(ids) else ""
    )
    return Done(f"Purged {counted(purged, 'row')}.{spared}")


def _ids(rows: QuerySet[Any]) -> list[str]:
    return list(rows.order_by("pk").values_list("pk", flat=True))


def _digest(ids: list[str]) -> str:
    return hashlib.sha256(" ".join(ids).encode()).hexdigest()


def _purge(name: str) -> Purge:
    if name not in PURGES:
        raise NotFound("There is no such purge.")
    return PURGES[name]


@action
def back_up(request: Visit) -> Done:
    return Done(f"Backed up to {creation.take_backup(request.actor).name}.")


@page
def download_backup(request: Visit, name: str = "") -> HttpResponseBase:
    """Without a name, the newest. It holds private projects too, so the journal notes who asked."""
    newest = next((backup.name for backup in creation.list_backups(request.actor)), "")
    backup = creation.get_backup(request.actor, name or newest)
    with writing():
        journal.record(request.actor, "backup_download", None, reason=backup.name)
    return FileResponse(backup.path.open("rb"), as_attachment=True)
