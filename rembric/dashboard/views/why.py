"""Shows what a prompt or a search would get, and what keeps everything else out."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Memory, Project
from memories.search import embedding
from memories.search.query import Hit, Query, search_memories
from rembric.dashboard.handlers import Visit, page
from rembric.dashboard.lists import Listing
from sessions_app.capture.shapes import parse
from sessions_app.models import Heartbeat
from sessions_app.recall.explanation import Outcome, explain
from sessions_app.recall.leads import QUOTED, quotation
from sessions_app.recall.request import RecallRequest

SHOWN = 10
SHARES = {"keyword": "Keywords", "vector": "Meaning", "context": "Context", "boost": "Boost"}


class Share(NamedTuple):
    """One part of a score. `start` and `width` place it on the bar, in percent."""

    name: str
    label: str
    value: float
    start: float
    width: float


class Explained(NamedTuple):
    hit: Hit
    shares: list[Share]


class Row(NamedTuple):
    outcome: Outcome
    explained: Explained | None
    quotation: str


@page
def why(request: Visit) -> HttpResponse:
    listing = Listing[Row](request)
    projects = listing.projects()
    as_search = listing.choice("gate", "As recall before a prompt", [("search", "As a search")])
    context: dict[str, object] = {"listing": listing, "model": embedding.status()}
    given: list[Outcome] = []
    kept_out: list[Outcome] = []
    if listing.text and as_search:
        query = Query(text=listing.text, limit=SHOWN, explain=True)
        result = search_memories(request.actor, projects, query)
        given = [Outcome("", hit=hit) for hit in result.hits]
        kept_out = [Outcome("Too far behind the best match.", hit=hit) for hit in result.cut]
        context["silence"] = result.abstain_reason
    elif listing.text and (project := _busiest(request, projects)):
        branch = listing.link_filter("branch", "No branch")
        asked = parse(RecallRequest, {"moment": "prompt", "text": listing.text, "branch": branch})
        block, silence, given, kept_out = explain(request.actor, project, asked)
        context |= {"project": project, "injected": block, "silence": silence}
    hits = [each.hit for each in (*given, *kept_out) if each.hit]
    scale = max(map(_gains, hits), default=0) or 1
    listing.fill(_row(each, scale) for each in given)
    context["cut"] = [_row(each, scale) for each in kept_out]
    return render(request, "dashboard/why.html", context)


def _busiest(request: Visit, projects: list[Project]) -> Project | None:
    """A hook asks for one project. Of several, it is the one that was last worked in."""
    shared = [each for each in projects if not each.owner_id] or projects
    heard = Heartbeat.objects.filter(person=request.user, project__in=shared)
    latest = (
        heard.order_by("last_event_at").last()
        or Memory.objects.filter(project__in=shared).newest_first().first()
    )
    return latest.project if latest else next(iter(shared), None)


def _row(outcome: Outcome, scale: float) -> Row:
    explained = _explain(outcome.hit, scale) if outcome.hit else None
    return Row(outcome, explained, quotation(outcome.lead, QUOTED) if outcome.lead else "")


def _gains(hit: Hit) -> float:
    return float(sum(max(0, getattr(hit, name)) for name in SHARES))


def _explain(hit: Hit, scale: float) -> Explained:
    """Gains run from the left. A penalty is drawn back over the end of them."""
    shares, gained, kept = [], 0.0, _gains(hit)
    for name, label in SHARES.items():
        value = getattr(hit, name)
        if value >= 0:
            start, gained = gained, gained + value
        else:
            start = kept = kept + value
        shares.append(Share(name, label, value, 100 * start / scale, 100 * abs(value) / scale))
    return Explained(hit, shares)
