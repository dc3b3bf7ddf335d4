"""Searching history, reading a session as a conversation, and deleting one's own part of it."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from memories import projects
from memories.errors import NotFound
from memories.models import Project
from memories.models.project import HISTORY_DAYS
from rembric.dashboard.handlers import Done, Visit, action, found, page, row_of
from rembric.dashboard.lists import Listing
from sessions_app.capture.queries import turns_of
from sessions_app.history import deletion, excerpts, queries
from sessions_app.history.exchanges import with_words
from sessions_app.history.search import Found, HistoryQuery, search_histories
from sessions_app.models import HistoryEntry, Session, Turn
from sessions_app.prompts.authorship import Authored, authorship_of

EXCERPT = 400
TURNS_PER_PAGE = 50


class Row(NamedTuple):
    entry: HistoryEntry
    asked: str
    excerpt: str
    later: str | None


class Said(NamedTuple):
    turn: Turn
    prompt: Authored


@page
def history_list(request: Visit) -> HttpResponse:
    listing = Listing[Row](request)
    chosen = listing.projects()
    query = HistoryQuery(
        listing.text,
        kind=listing.choice("kind", "All kinds", HistoryEntry.Kind.choices),
        branch=listing.link_filter("branch", "Any branch"),
        file=listing.link_filter("file", "Any file"),
        limit=listing.size + 1,
        offset=listing.offset,
    )
    results = search_histories(request.actor, chosen, query).found
    homes = {project.id: project for project in chosen}
    for each in results:
        each.entry.project = homes[each.entry.project_id]
    listing.fill(map(_row, results))
    forgetful = [each for each in chosen if each.history_days is None and not each.owner_id]
    context = {"listing": listing, "forgetful": forgetful, "suggested": HISTORY_DAYS}
    return render(request, "dashboard/history.html", context)


def _row(result: Found) -> Row:
    asked, excerpt = excerpts.asked_in(result), excerpts.line_of(result, EXCERPT)
    return Row(result.entry, asked, "" if excerpt == asked else excerpt, result.later)


@page
def entry_detail(request: Visit, key: str) -> HttpResponse:
    entry = found(queries.visible_entries(request.actor), key)
    before, after = queries.neighbours_of(request.actor, entry)
    context = {"entry": entry, "parts": queries.parts_of(entry), "before": before, "after": after}
    return render(request, "dashboard/history_entry.html", context)


@page
def conversation(request: Visit, key: str) -> HttpResponse:
    session = row_of(request, Session, key)
    owner = session.principal.person
    if not request.actor.can_read_traces_of(owner.pk):
        raise NotFound("Only its own person and administrators can read a conversation.")
    listing = Listing[Turn](request, size=TURNS_PER_PAGE)
    listing.paginate(with_words(turns_of(request.actor, owner).filter(session=session)))
    said = [Said(turn, authorship_of(turn.prompt)) for turn in listing.rows]
    context = {"session": session, "owner": owner, "listing": listing, "said": said}
    return render(request, "dashboard/conversation.html", context)


@action
def delete_exchange(request: Visit, key: str) -> Done:
    entry = found(queries.visible_entries(request.actor), key)
    deletion.delete_exchange(request.actor, entry.project, entry.id)
    return Done(f"Deleted the exchange. {deletion.STAYS}")


@action
def delete_conversation(request: Visit, key: str) -> Done:
    session = row_of(request, Session, key)
    deletion.delete_conversation(request.actor, session.project, session.id)
    return Done(f"Deleted the conversation and its summary. {deletion.STAYS}")


@action
def keep_longer(request: Visit) -> Done:
    project: Project = found(request.actor.projects(), request.POST.get("id", ""))
    projects.set_history_period(request.actor, project, HISTORY_DAYS)
    return Done(f"{project} now keeps prompts and replies for {HISTORY_DAYS} days.")
