"""The dashboard's addresses for the operations that each kind of row declares in its admin."""

from django.contrib import messages
from django.db.models import Model
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from memories.admin.base import pages_of
from memories.admin.dispatch import Dispatch, Site
from memories.errors import Refusal
from memories.models import (
    JournalEntry,
    Memory,
    PendingRepository,
    Project,
    Prompt,
    Proposal,
    Relation,
    RepositoryBinding,
)
from oauth.models import Grant, Token
from rembric.dashboard import aliases
from rembric.dashboard.handlers import Visit, signed_in, way_back
from sessions_app.models import Session

NOUNS: dict[type[Model], str] = {
    Memory: "memories",
    Session: "sessions",
    Prompt: "prompts",
    Relation: "judgments",
    Proposal: "proposals",
    Project: "projects",
    PendingRepository: "repositories",
    RepositoryBinding: "bindings",
    Token: "tokens",
    Grant: "grants",
    JournalEntry: "undo",
}


def address_of(model: type[Model]) -> str:
    return reverse(f"dashboard:do_{NOUNS[model]}")


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def operate(request: Visit, model: type[Model], name: str = "") -> HttpResponse:
    """A POST with `do` carries that operation out. One with `ask`, or a GET, shows its form."""
    posted = request.method == "POST"
    model, asked = aliases.form(model, request.POST if posted else request.GET, name)
    pages, back = pages_of(model), way_back(request, pages_of(model).dashboard_list)
    site = Site(
        {"frame": "dashboard/base.html", "address": address_of(model), "in_place": posted},
        url_of=pages.counterpart_of,
        list_url=pages.dashboard_list,
        opens_results=False,
    )
    try:
        dispatch = Dispatch(pages, request, asked.get("ask") or asked.get("do", ""), site)
        return dispatch.respond(
            asked, asked.getlist("id"), back, runs=posted and "ask" not in asked
        )
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return HttpResponseRedirect(back, status=303)
