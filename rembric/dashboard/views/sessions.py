from django.db.models import Count, F, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Memory, Prompt
from memories.transactions import writing_to_all
from oauth.models import Token
from rembric.dashboard.doors import Done, Visit, action, chosen_verb, counted, found, page, selected
from rembric.dashboard.listing import Listing
from sessions_app import lifecycle
from sessions_app.models import Session, SessionQuerySet

OPERATIONS = {
    "abandon": ("Abandoned", lifecycle.abandon_session),
    "delete": ("Deleted", lifecycle.delete_session),
    "undelete": ("Restored", lifecycle.undelete_session),
}
AGENTS_FROM_NEWEST = 300
MOST_PROMPTS = 50


@page
def session_list(request: Visit) -> HttpResponse:
    listing = Listing[Session](request)
    sessions = Session.objects.filter(project__in=listing.projects()).newest_first()
    agents = {*sessions.values_list("agent", flat=True)[:AGENTS_FROM_NEWEST]}
    agents = (agents | {request.GET.get("agent", "")}) - {""}
    if agent := listing.choice("agent", "All agents", [(name, name) for name in sorted(agents)]):
        sessions = sessions.filter(agent=agent)
    if status := listing.choice("status", "Any status", Session.Status.choices):
        sessions = sessions.filter(status=status)
    if not listing.choice("include_deleted", "Without deleted", [("1", "With deleted")]):
        sessions = sessions.live()
    if text := listing.text:
        words = Q(title__icontains=text) | Q(description__icontains=text)
        sessions = sessions.filter(words | Q(summary__icontains=text) | Q(id=text))

    listing.fill(_active_first(sessions.defer("summary"), listing.offset, listing.size + 1))
    listing.prefetch("project", "principal")
    memories = _per_session(
        Memory.objects.filter(session__in=listing.rows, project=F("session__project"))
    )
    prompts = _per_session(Prompt.objects.live().filter(session__in=listing.rows))
    rows = [(each, memories.get(each.id, 0), prompts.get(each.id, 0)) for each in listing.rows]
    return render(request, "dashboard/sessions.html", {"listing": listing, "rows": rows})


def _active_first(sessions: SessionQuerySet, offset: int, size: int) -> list[Session]:
    """Two reads that an index can serve, in place of one sort of every session."""
    active = sessions.filter(status=Session.Status.ACTIVE)
    rows = list(active[offset : offset + size])
    skipped = max(0, offset - active.count()) if offset else 0
    closed = sessions.exclude(status=Session.Status.ACTIVE)
    return [*rows, *closed[skipped : skipped + size - len(rows)]]


def _per_session(rows: QuerySet[Memory] | QuerySet[Prompt]) -> dict[str, int]:
    return dict(rows.values_list("session").annotate(number=Count("*")))


@page
def session_detail(request: Visit, key: str) -> HttpResponse:
    actor = request.actor
    session = found(actor.visible(Session.objects.select_related("project", "principal")), key)
    listing = Listing[Memory](request)
    listing.paginate(actor.visible(session.memories.order_by("created_at", "id")))
    listing.prefetch("project")
    context = {
        "session": session,
        "listing": listing,
        "prompts": actor.visible(session.prompts.live()).newest_first()[:MOST_PROMPTS],
        "token": Token.objects.filter(principal=session.principal).first(),
    }
    return render(request, "dashboard/session.html", context)


@action
def session_action(request: Visit) -> Done:
    outcome, operation = OPERATIONS[chosen_verb(request, OPERATIONS)]
    sessions = selected(request, request.actor.visible(Session.objects.select_related("project")))
    sessions.sort(key=lambda session: session.project_id)
    with writing_to_all(row.project for row in sessions):
        entries = [operation(request.actor, session) for session in sessions]
    return Done(f"{outcome} {counted(len(sessions), 'session')}.", entries)
