from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from memories import journal
from memories.lineage import head_of, predecessors_of
from memories.models import Memory, Relation
from rembric.dashboard.handlers import Visit, page, row_of
from rembric.dashboard.lists import Listing

MOST_DETAILS = 30


@page
def memory_list(request: Visit) -> HttpResponse:
    listing = Listing[Memory](request)
    listing.paginate(listing.of(Memory))
    return render(request, "dashboard/memories.html", {"listing": listing})


@page
def memory_detail(request: Visit, key: str) -> HttpResponse:
    memory = row_of(request, Memory, key)
    relations = Relation.objects.filter(Q(source=memory) | Q(target=memory))
    standing = memory.confirmations.filter(withdrawn=False)
    context = {
        "memory": memory,
        "head": head_of(memory).memory,
        "predecessors": predecessors_of(memory),
        "relations": relations.select_related("source", "target").order_by("-id")[:MOST_DETAILS],
        "confirmations": standing.order_by("-id")[:MOST_DETAILS],
        "entities": memory.entities.order_by("kind", "value")[:MOST_DETAILS],
        "history": journal.history(memory.id).filter(project=memory.project)[:MOST_DETAILS],
    }
    return render(request, "dashboard/memory.html", context)
