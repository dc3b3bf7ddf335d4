from dataclasses import replace

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from memories import journal, lifecycle
from memories.access import Actor
from memories.judgments.confirmations import confirm_memories
from memories.judgments.lineage import head_of, predecessors_of
from memories.models import Entity, JournalEntry, Memory, Project, Relation
from memories.models.memory import MemoryQuerySet
from memories.search.query import ANY_STATUS, Query, filtered_memories, search_memories
from memories.search.tags import with_tag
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
from rembric.dashboard.listing import Listing
from sessions_app.notes.pins import set_pinned

STATUSES = [("superseded", "Superseded"), ("archived", "Archived"), (ANY_STATUS, "Any status")]
OUTCOMES = {
    "affirm": "Confirmed",
    "refute": "Refuted",
    "archive": "Archived",
    "restore": "Restored",
    "pin": "Pinned",
    "unpin": "Unpinned",
}
MOST_RANKED = 200
MOST_SCANNED = 1_000
MOST_DETAILS = 30


@page
def memory_list(request: Visit) -> HttpResponse:
    listing = Listing[Memory](request)
    projects = listing.projects()
    query = Query(
        type=listing.choice("type", "All types", Memory.Type.choices),
        status=listing.choice("status", "Active", STATUSES) or "active",
        tag=listing.link_filter("tag", "Any tag"),
    )
    memories = filtered_memories(replace(query, tag=None))
    if query.tag:
        memories = with_tag(memories, projects, query.tag)
    if listing.choice("review", "Any review state", [("needs_review", "Needs review")]):
        memories = memories.needing_review()
    if listing.choice("pinned", "Pinned or not", [("1", "Pinned")]):
        memories = memories.pinned()
    if entity := listing.link_filter("entity", "Any entity"):
        linked = Entity.objects.filter(project__in=projects, value=entity)
        memories = memories.filter(id__in=linked.values("memory_id"))
    if session := listing.link_filter("session", "Any session"):
        memories = memories.filter(session=session)

    ranked = _ranked(request.actor, projects, replace(query, text=listing.text), memories)
    if request.GET.get("project") or any(f.value not in ("", ANY_STATUS) for f in listing.filters):
        memories = memories.filter(project__in=projects)
    else:
        memories = request.actor.listed(memories)
    if ranked:
        listing.paginate(ranked)
    elif listing.text:
        listing.paginate(_containing(listing.text, memories))
    else:
        listing.paginate(memories)
    listing.prefetch("project")
    return render(request, "dashboard/memories.html", {"listing": listing, "is_ranked": ranked})


def _ranked(
    actor: Actor, projects: list[Project], query: Query, allowed: MemoryQuerySet
) -> list[Memory]:
    if not query.text:
        return []
    hits = search_memories(actor, projects, replace(query, limit=MOST_RANKED)).hits
    ids = [hit.memory.id for hit in hits]
    kept = set(allowed.filter(id__in=ids).order_by().values_list("id", flat=True))
    return [hit.memory for hit in hits if hit.memory.id in kept]


def _containing(text: str, memories: MemoryQuerySet) -> MemoryQuerySet:
    """Ranking knows only whole words. This finds an id, or a word that is still being typed."""
    if (named := memories.filter(id=text)).exists():
        return named
    recent = Memory.objects.filter(id__in=memories.values("id")[:MOST_SCANNED])
    return recent.filter(Q(title__icontains=text) | Q(content__icontains=text)).newest_first()


@page
def memory_detail(request: Visit, key: str) -> HttpResponse:
    memories = request.actor.visible(Memory.objects.select_related("project", "session"))
    memory = found(memories, key)
    relations = Relation.objects.filter(Q(source=memory) | Q(target=memory))
    standing = memory.confirmations.filter(withdrawn=False)
    context = {
        "memory": memory,
        "head": head_of(memory).memory,
        "predecessors": predecessors_of(memory),
        "relations": relations.select_related("source", "target").order_by("-id")[:MOST_DETAILS],
        "confirmations": standing.order_by("-id")[:MOST_DETAILS],
        "entities": memory.entities.order_by("kind", "value")[:MOST_DETAILS],
        "history": journal.history(memory.id).filter(project=memory.project)[:MOST_DETAILS],
    }
    return render(request, "dashboard/memory.html", context)


@action
def memory_action(request: Visit) -> Done:
    verb = chosen_verb(request, OUTCOMES)
    memories = selected(request, request.actor.visible(Memory.objects.select_related("project")))
    with writing_to_all(row.project for row in memories):
        entries = [
            _apply(request.actor, verb, project, ids, request.POST.get("reason"))
            for project, ids in by_project(memories)
        ]
    subject = (
        f"“{memories[0]}”" if len(memories) == 1 else counted(len(memories), "memory", "memories")
    )
    return Done(f"{OUTCOMES[verb]} {subject}.", entries)


def _apply(
    actor: Actor, verb: str, project: Project, ids: list[str], reason: str | None
) -> JournalEntry | None:
    match verb:
        case "archive":
            return lifecycle.archive_memories(actor, project, ids, reason)
        case "restore":
            return lifecycle.restore_memories(actor, project, ids, reason)
        case "pin" | "unpin":
            for key in ids:
                set_pinned(actor, project, key, verb == "pin")
            return None
        case _:
            return confirm_memories(actor, project, ids, verb, reason).entry
