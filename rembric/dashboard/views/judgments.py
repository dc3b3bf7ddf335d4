from django.http import HttpResponse
from django.shortcuts import render

from memories.admin.base import pages_of
from memories.admin.memories import chosen_projects
from memories.models import Relation
from rembric.dashboard.handlers import Visit, page, row_of
from rembric.dashboard.lists import Listing, tally


@page
def judgment_list(request: Visit) -> HttpResponse:
    listing = Listing[Relation](request)
    listing.paginate(listing.of(Relation))
    pairs = Relation.objects.filter(project__in=chosen_projects(request))
    totals = {status: tally(pairs.filter(status=status)) for status in Relation.Status.values}
    return render(request, "dashboard/judgments.html", {"listing": listing, "totals": totals})


@page
def judgment_detail(request: Visit, key: str) -> HttpResponse:
    pair = row_of(request, Relation, key)
    context = {"pair": pair, **pages_of(Relation).details(request, pair)}
    return render(request, "dashboard/judgment.html", context)
