from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from memories import projects
from memories.models import Memory, PendingRepository, Project, RepositoryBinding
from memories.repositories import bindings
from memories.transactions import writing, writing_to_all
from rembric.dashboard.doors import Done, Visit, action, chosen_verb, counted, page, selected
from rembric.dashboard.listing import Listing, count_each, tally


@page
def project_list(request: Visit) -> HttpResponse:
    listing = Listing[Project](request)
    rows = request.actor.projects()
    states = [("active", "Active"), ("archived", "Archived")]
    if state := listing.choice("status", "Active and archived", states):
        rows = rows.filter(archived_at__isnull=state == "active")
    if text := listing.text:
        rows = rows.filter(Q(slug__icontains=text) | Q(display_name__icontains=text))
    listing.paginate(rows.annotate(size=count_each(Memory.objects.active(), "project")))
    listing.prefetch("repositories")
    context = {
        "listing": listing,
        "waiting": tally(bindings.visible_pending(request.actor).waiting()),
    }
    return render(request, "dashboard/projects.html", context)


@action
def create_project(request: Visit) -> Done:
    slug, name = request.POST.get("slug", "").strip(), request.POST.get("display_name")
    return Done(f"Created the project {projects.create_project(request.actor, slug, name)}.")


@action
def project_action(request: Visit) -> Done:
    actor, form = request.actor, request.POST
    verb = chosen_verb(request, ["archive", "unarchive", "rename", "bind"])
    chosen = selected(request, actor.projects())
    with writing() if verb == "bind" else writing_to_all(chosen):
        for project in chosen:
            match verb:
                case "archive":
                    projects.archive_project(actor, project)
                case "unarchive":
                    projects.unarchive_project(actor, project)
                case "rename":
                    projects.rename_project(actor, project, form.get("display_name"))
                case "bind":
                    fingerprint = form.get("fingerprint", "").strip()
                    bindings.bind_repository(actor, project, fingerprint, move="move" in form)
    subject = chosen[0].slug if len(chosen) == 1 else counted(len(chosen), "project")
    outcome = "Bound the repository to" if verb == "bind" else f"{verb.capitalize()}d"
    return Done(f"{outcome} {subject}.")


@page
def repository_list(request: Visit) -> HttpResponse:
    listing = Listing[PendingRepository](request)
    pending = bindings.visible_pending(request.actor)
    discarded = listing.choice("view", "Waiting", [("discarded", "Discarded")])
    rows = pending.discarded() if discarded else pending.waiting()
    listing.paginate(rows.order_by("-last_seen_at", "id"))
    listing.prefetch("project", "seen_by")
    context = {"listing": listing, "targets": request.actor.projects().live().shared()}
    return render(request, "dashboard/repositories.html", context)


@action
def repository_action(request: Visit) -> Done:
    actor, form = request.actor, request.POST
    verb = chosen_verb(request, ["accept", "discard", "restore", "unbind"])
    if verb == "unbind":
        binding = selected(request, actor.visible(RepositoryBinding.objects.all()))[0]
        return Done(f"Unbound {binding}.", [bindings.unbind_repository(actor, binding)])
    pending = selected(request, bindings.visible_pending(actor))[0]
    if verb == "discard":
        bindings.discard_pending(actor, pending)
        return Done(f"Discarded {pending}.")
    if verb == "restore":
        bindings.restore_pending(actor, pending)
        return Done(f"Restored {pending}.")
    project = projects.get_project(actor, form["project"]) if form.get("project") else None
    binding = bindings.accept_pending(actor, pending, project, move="move" in form)
    return Done(f"Bound {pending} to {binding.project}.")
