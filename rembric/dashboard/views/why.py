"""Shows how each hit of a query earned its place, and what the gate cut."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render

from memories.search import embedding
from memories.search.query import Hit, Query, search_memories
from rembric.dashboard.doors import Visit, page
from rembric.dashboard.listing import Listing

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


@page
def why(request: Visit) -> HttpResponse:
    listing = Listing[Explained](request)
    projects = listing.projects()
    strict = listing.choice("gate", "As a search", [("recall", "As recall before a prompt")])
    context: dict[str, object] = {"listing": listing, "model": embedding.status()}
    if listing.text:
        query = Query(text=listing.text, limit=SHOWN, strict=bool(strict), explain=True)
        result = search_memories(request.actor, projects, query)
        scale = max((_gains(hit) for hit in (*result.hits, *result.cut)), default=0) or 1
        listing.fill(_explain(hit, scale) for hit in result.hits)
        context |= {"result": result, "cut": [_explain(hit, scale) for hit in result.cut]}
    return render(request, "dashboard/why.html", context)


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
