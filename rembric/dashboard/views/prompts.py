from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Prompt
from rembric.dashboard.handlers import Visit, page, row_of
from rembric.dashboard.lists import Listing


@page
def prompt_list(request: Visit) -> HttpResponse:
    listing = Listing[Prompt](request)
    listing.paginate(listing.of(Prompt))
    return render(request, "dashboard/prompts.html", {"listing": listing})


@page
def prompt_detail(request: Visit, key: str) -> HttpResponse:
    prompt = row_of(request, Prompt, key)
    context = {"prompt": prompt, "successor": prompt.successors.newest_first().first()}
    return render(request, "dashboard/prompt.html", context)
