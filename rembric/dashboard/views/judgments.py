import json

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from memories.access import Actor
from memories.judgments import relations
from memories.judgments.relations import Verdict
from memories.models import JournalEntry, Relation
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
from rembric.dashboard.listing import Listing, tally

TARGET_SUPERSEDES = "superseded_by"


@page
def judgment_list(request: Visit) -> HttpResponse:
    listing = Listing[Relation](request)
    pairs = Relation.objects.filter(project__in=listing.projects())
    totals = {status: tally(pairs.filter(status=status)) for status in Relation.Status.values}
    if status := listing.choice("status", "Any status", Relation.Status.choices):
        pairs = pairs.filter(status=status)
    kind = listing.choice("kind", "Any verdict", [*Relation.Verb.choices, ("pending", "None yet")])
    if kind:
        pairs = pairs.pending() if kind == "pending" else pairs.filter(verb=kind)
    if text := listing.text:
        titles = Q(source__title__icontains=text) | Q(target__title__icontains=text)
        pairs = pairs.filter(titles | Q(id=text))
    listing.paginate(pairs.order_by("-created_at", "-id"))
    listing.prefetch("project", "source", "target")
    return render(request, "dashboard/judgments.html", {"listing": listing, "totals": totals})


@page
def judgment_detail(request: Visit, key: str) -> HttpResponse:
    pairs = Relation.objects.select_related("project", "source", "target")
    pair = found(request.actor.visible(pairs), key)
    evidence = json.dumps(pair.evidence, indent=2, ensure_ascii=False) if pair.evidence else ""
    context = {"pair": pair, "evidence": evidence, "verbs": Relation.Verb.choices}
    return render(request, "dashboard/judgment.html", context)


@action
def judgment_action(request: Visit) -> Done:
    actor = request.actor
    verb = chosen_verb(request, [*Relation.Verb.values, TARGET_SUPERSEDES, "orphan"])
    rows = Relation.objects.select_related("project", "source", "target")
    pairs = selected(request, actor.visible(rows))
    with writing_to_all(row.project for row in pairs):
        if verb == "orphan":
            entries = [relations.orphan_judgments(actor, *group) for group in by_project(pairs)]
            return Done(f"Gave up on {counted(len(pairs), 'judgment')}.", entries)
        pairs.sort(key=lambda pair: pair.project_id)
        entries = [_judge(actor, pair, verb, request.POST.get("reason")) for pair in pairs]
    if len(pairs) == 1 and verb in (Relation.Verb.SUPERSEDES, TARGET_SUPERSEDES):
        kept = pairs[0].target if verb == TARGET_SUPERSEDES else pairs[0].source
        return Done(f"Kept “{kept}”. The other is superseded.", entries)
    return Done(f"Recorded {counted(len(pairs), 'verdict')}.", entries)


def _judge(actor: Actor, pair: Relation, verb: str, reason: str | None) -> JournalEntry:
    project = pair.project
    actor.require_curator(project)
    if verb != TARGET_SUPERSEDES:
        return relations.judge(actor, project, pair.id, Verdict(verb, reason)).entry
    return relations.keep_target(actor, pair, reason).entry
