from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from memories import prompts as library
from memories.models import Prompt
from memories.search.prompts import search_prompts
from memories.transactions import by_project, writing_to_all
from rembric.dashboard.doors import (
    Done,
    Visit,
    action,
    chosen_verb,
    counted,
    found,
    page,
    selected,
)
from rembric.dashboard.listing import Listing

OPERATIONS = {
    "delete": ("Deleted", library.delete_prompts),
    "undelete": ("Restored", library.restore_prompts),
}


@page
def prompt_list(request: Visit) -> HttpResponse:
    listing = Listing[Prompt](request)
    prompts = Prompt.objects.filter(project__in=listing.projects()).newest_first()
    if not listing.choice("include_deleted", "Without deleted", [("1", "With deleted")]):
        prompts = prompts.live()
    if text := listing.text:
        ranked, total = search_prompts(prompts, text, listing.size + 1, listing.offset)
        if total:
            listing.fill(ranked)
        else:
            listing.paginate(prompts.filter(Q(title__icontains=text) | Q(content__icontains=text)))
    else:
        listing.paginate(prompts)
    listing.prefetch("project")
    return render(request, "dashboard/prompts.html", {"listing": listing})


@page
def prompt_detail(request: Visit, key: str) -> HttpResponse:
    prompts = Prompt.objects.select_related("project", "session", "replaces")
    prompt = found(request.actor.visible(prompts), key)
    context = {"prompt": prompt, "successor": prompt.successors.newest_first().first()}
    return render(request, "dashboard/prompt.html", context)


@action
def prompt_action(request: Visit) -> Done:
    outcome, operation = OPERATIONS[chosen_verb(request, OPERATIONS)]
    prompts = selected(request, request.actor.visible(Prompt.objects.select_related("project")))
    with writing_to_all(row.project for row in prompts):
        entries = [operation(request.actor, project, ids) for project, ids in by_project(prompts)]
    return Done(f"{outcome} {counted(len(prompts), 'prompt')}.", entries)
