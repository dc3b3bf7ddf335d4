"""The queue is addressed by position: a decision brings up the next item, and an undo the last."""

from typing import Any, NamedTuple

from django.db.models import prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render

from memories import proposals
from memories.models import Memory, Proposal
from rembric.dashboard.handlers import Visit, page
from rembric.dashboard.inbox import SOURCES, Source
from rembric.dashboard.lists import Listing

QUEUE_LENGTH = 50


class Item(NamedTuple):
    source: Source
    row: Any

    @property
    def title(self) -> str:
        return self.source.title(self.row)


@page
def inbox(request: Visit) -> HttpResponse:
    listing = Listing[Item](request, size=QUEUE_LENGTH)
    projects = [project for project in listing.projects() if not project.is_archived]
    kind = listing.choice("kind", "Everything", [(each.name, each.label) for each in SOURCES])
    items: list[Item] = []
    for source in SOURCES:
        if kind in ("", source.name):
            rows = list(source.rows(projects)[: QUEUE_LENGTH + 1 - len(items)])
            prefetch_related_objects(rows, *source.related)
            items += [Item(source, row) for row in rows]
    listing.fill(items)

    context: dict[str, Any] = {"listing": listing}
    if items:
        at = min(listing.whole_number("at"), len(listing.rows))
        item = items[at - 1]
        context |= {"at": at, "item": item, "row": item.row, **_particulars(request, item.row)}
    return render(request, "dashboard/inbox.html", context)


def _particulars(request: Visit, row: object) -> dict[str, Any]:
    if isinstance(row, Memory):
        standing = row.confirmations.filter(withdrawn=False)
        return {"confirmation": standing.order_by("created_at", "id").last()}
    if isinstance(row, Proposal):
        return {
            "label": proposals.label_of(row),
            "affected": request.actor.visible(row.memories.order_by("-id")),
        }
    return {}
