from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Memory, PendingRepository, Project
from memories.repositories import bindings
from rembric.dashboard.handlers import Visit, page
from rembric.dashboard.lists import Listing, count_each, tally


@page
def project_list(request: Visit) -> HttpResponse:
    listing = Listing[Project](request)
    size = count_each(Memory.objects.active(), "project")
    listing.paginate(listing.of(Project).annotate(size=size))
    listing.prefetch("repositories")
    context = {
        "listing": listing,
        "waiting": tally(bindings.visible_pending(request.actor).waiting()),
    }
    return render(request, "dashboard/projects.html", context)


@page
def repository_list(request: Visit) -> HttpResponse:
    listing = Listing[PendingRepository](request)
    listing.paginate(listing.of(PendingRepository))
    listing.prefetch("seen_by")
    return render(request, "dashboard/repositories.html", {"listing": listing})
