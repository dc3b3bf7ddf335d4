from django.db.models import Count, F, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Memory, Prompt
from oauth.models import Token
from rembric.dashboard.handlers import Visit, page, row_of
from rembric.dashboard.lists import Listing
from sessions_app import private_summaries
from sessions_app.models import Session

MOST_PROMPTS = 50


@page
def session_list(request: Visit) -> HttpResponse:
    listing = Listing[Session](request)
    sessions = listing.of(Session).defer("summary")
    # Two reads that an index can serve, in place of one sort of every session.
    active = Q(status=Session.Status.ACTIVE)
    listing.paginate(sessions.filter(active), sessions.exclude(active))
    listing.prefetch("principal")
    memories = _per_session(
        Memory.objects.filter(session__in=listing.rows, project=F("session__project"))
    )
    prompts = _per_session(Prompt.objects.live().filter(session__in=listing.rows))
    rows = [(each, memories.get(each.id, 0), prompts.get(each.id, 0)) for each in listing.rows]
    return render(request, "dashboard/sessions.html", {"listing": listing, "rows": rows})


def _per_session(rows: QuerySet[Memory] | QuerySet[Prompt]) -> dict[str, int]:
    return dict(rows.values_list("session").annotate(number=Count("*")))


@page
def session_detail(request: Visit, key: str) -> HttpResponse:
    actor = request.actor
    session = row_of(request, Session, key)
    listing = Listing[Memory](request)
    listing.paginate(actor.visible(session.memories.order_by("created_at", "id")))
    listing.prefetch("project")
    context = {
        "session": session,
        "private": private_summaries.summary_of(session).filter(person=actor.person_id).first(),
        "listing": listing,
        "prompts": actor.visible(session.prompts.live()).newest_first()[:MOST_PROMPTS],
        "token": Token.objects.filter(principal=session.principal).first(),
    }
    return render(request, "dashboard/session.html", context)
