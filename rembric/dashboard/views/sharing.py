"""A person's choice of whether each project's people find their exchanges."""

from django.http import HttpResponse
from django.shortcuts import render

from rembric.dashboard.handlers import Done, Visit, action, chosen_verb, found, page, row_of
from sessions_app.history import sharing
from sessions_app.models import Session, Sharing


@page
def sharing_list(request: Visit) -> HttpResponse:
    own = {each.project_id: each for each in Sharing.objects.filter(person=request.user)}
    projects = request.actor.projects().shared()
    rows = [(each, own.get(each.id)) for each in projects if each.id in own or not each.is_archived]
    return render(request, "dashboard/sharing.html", {"rows": rows})


@action
def share(request: Visit) -> Done:
    project = found(request.actor.projects(), request.POST.get("id", ""))
    verb = chosen_verb(request, ("from_now", "all", "stop"))
    if verb == "stop":
        sharing.stop_sharing(request.actor, project)
        return Done(f"Your history in {project} is private. {sharing.ALREADY_SHOWN}")
    sharing.share_history(request.actor, project, wholly=verb == "all")
    return Done(f"Your history is shared with {project}.")


@action
def keep_out(request: Visit, key: str) -> Done:
    kept_out = chosen_verb(request, ("keep_out", "let_in")) == "keep_out"
    sharing.set_kept_out(request.actor, row_of(request, Session, key), kept_out)
    if kept_out:
        return Done(f"This conversation stays private. {sharing.ALREADY_SHOWN}")
    return Done("This conversation is shared whenever your history is.")
