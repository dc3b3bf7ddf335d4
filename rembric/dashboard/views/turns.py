from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import render

from memories.models import Memory
from oauth.models import Person
from rembric.dashboard.handlers import Done, Visit, action, page
from rembric.dashboard.lists import Listing
from sessions_app import private_summaries
from sessions_app.capture import health, queries
from sessions_app.capture.receipts import read_receipt
from sessions_app.models import Event, Injection, Turn

EVENTS_PER_PAGE = 200
PROMPT_SHOWN = 200
SHOWING = {
    "recalled": ("With a block", Q(kind=Event.Kind.RECALL)),
    "failed": ("With a failed call", Q(kind=Event.Kind.TOOL, data__failed=True)),
}


class Line(NamedTuple):
    turn: Turn
    prompt: str
    calls: int
    failures: int
    memories: int
    tokens: int


@page
def turn_list(request: Visit) -> HttpResponse:
    listing = Listing[Turn](request)
    projects = listing.projects()
    person = _whose(request, listing)
    turns = queries.turns_of(request.actor, person).filter(project__in=projects)
    agents = health.agents_of(request.actor) if person == request.user else []
    names = sorted({each.heartbeat.agent for each in agents})
    if names and (agent := listing.choice("agent", "All agents", [(n, n) for n in names])):
        turns = turns.filter(agent=agent)
    if session := listing.link_filter("session", "Any session"):
        turns = turns.filter(session=session)

    events = Event.objects.filter(turn=OuterRef("pk"))
    if showing := listing.choice("with", "All turns", [(k, v[0]) for k, v in SHOWING.items()]):
        turns = turns.filter(Exists(events.filter(SHOWING[showing][1])))
    if text := listing.text:
        spoken = events.filter(kind__in=(Event.Kind.PROMPT, Event.Kind.REPLY))
        turns = turns.filter(Exists(spoken.filter(text__icontains=text)))

    listing.paginate(turns.order_by("-started_at", "-id"))
    listing.prefetch("project")
    context = {"listing": listing, "lines": _lines(listing.rows), "agents": agents, "owner": person}
    return render(request, "dashboard/turns.html", context)


@action
def share_summaries(request: Visit) -> Done:
    shares = request.POST.get("shares") == "yes"
    private_summaries.set_sharing(request.actor, shares=shares)
    if shares:
        return Done(
            "The project reads your automatic summaries from now on. Earlier ones stay yours."
        )
    return Done("Your automatic summaries are now yours alone, the earlier ones too.")


def _whose(request: Visit, listing: Listing[Turn]) -> Person:
    if not request.actor.administers:
        return request.user
    others = {each.username: each for each in Person.objects.exclude(pk=request.user.pk)}
    choices = [(name, f"Turns of {name}") for name in sorted(others)]
    chosen = listing.choice("person", "Your turns", choices) if others else ""
    return others.get(chosen, request.user)


def _lines(turns: list[Turn]) -> list[Line]:
    """Reads no tool's output, of which one page of turns can hold many megabytes."""
    events = Event.objects.filter(turn__in=turns)
    asked = events.filter(kind=Event.Kind.PROMPT, subagent="").order_by("-at")
    prompts = dict(asked.values_list("turn", Left("text", PROMPT_SHOWN)))
    calls = events.filter(kind=Event.Kind.TOOL).values_list("turn")
    made = dict(calls.annotate(number=Count("*")))
    failed = dict(calls.filter(data__failed=True).annotate(number=Count("*")))
    injected = Injection.objects.filter(turn__in=turns).values_list("turn")
    memories = dict(injected.annotate(number=Count("memory", distinct=True)))
    tokens = dict.fromkeys((turn.id for turn in turns), 0)
    for recall in events.filter(kind=Event.Kind.RECALL).only("turn", "data"):
        tokens[recall.turn_id or ""] += read_receipt(recall).tokens
    return [
        Line(
            turn,
            prompts.get(turn.id, ""),
            *(counts.get(turn.id, 0) for counts in (made, failed, memories, tokens)),
        )
        for turn in turns
    ]


@page
def turn_detail(request: Visit, key: str) -> HttpResponse:
    turn = queries.get_turn(request.actor, key)
    listing = Listing[Event](request, size=EVENTS_PER_PAGE)
    listing.paginate(turn.events.select_related("checkpoint").order_by("at", "id"))
    injections = request.actor.visible(turn.injections.order_by("id"), "memory__project")
    shown = {each.memory_id: each for each in injections.select_related("memory").reverse()}
    outcomes = {outcome.memory_id: outcome for outcome in turn.outcomes.all()}
    in_session = turn.session.turns.order_by("started_at", "id")
    context = {
        "turn": turn,
        "listing": listing,
        "steps": [(event, queries.text_for(request.actor, event)) for event in listing.rows],
        "injections": [(each, outcomes.get(id)) for id, each in reversed(shown.items())],
        "learned": request.actor.visible(Memory.objects.filter(lessons__turns=turn).distinct()),
        "earlier": in_session.filter(started_at__lt=turn.started_at).last(),
        "later": in_session.filter(started_at__gt=turn.started_at).first(),
    }
    return render(request, "dashboard/turn.html", context)
