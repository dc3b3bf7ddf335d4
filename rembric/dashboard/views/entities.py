from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from memories.extraction.entities import KINDS, entity_backlog, rescan_entities
from memories.models import Entity
from rembric.dashboard.handlers import Done, Visit, action, page
from rembric.dashboard.lists import Listing


@page
def entity_list(request: Visit) -> HttpResponse:
    listing = Listing[dict[str, Any]](request)
    projects = listing.projects()
    entities = Entity.objects.filter(project__in=projects)
    kinds = [(kind, kind.replace("_", " ")) for kind in KINDS]
    if kind := listing.choice("kind", "All kinds", kinds):
        entities = entities.filter(kind=kind)
    if listing.text:
        entities = entities.filter(value__icontains=listing.text)
    # In the index's own order, so that the database stops after one page.
    key = ("project_id", "value", "kind")
    listing.paginate(entities.values(*key).annotate(memories=Count("*")).order_by(*key))
    by_id = {project.id: project for project in projects}
    for row in listing.rows:
        row["project"] = by_id[row["project_id"]]
    context = {"listing": listing, "backlog": entity_backlog(projects)}
    return render(request, "dashboard/entities.html", context)


@action
def rebuild_entities(request: Visit) -> Done:
    rescan_entities(request.actor)
    return Done("Every memory will be scanned again, in the background.")
