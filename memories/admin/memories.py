from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from memories import lifecycle
from memories.admin import cells, memory_forms
from memories.admin.base import GovernedAdmin
from memories.admin.erasure_forms import erase_operation, erase_rows
from memories.admin.lists import (
    ANYWHERE,
    COUNTED_AHEAD,
    MOST_HITS,
    Filter,
    ProjectFilter,
    box,
    choices_of,
    menu,
    ranked_then_containing,
)
from memories.admin.operations import (
    Operation,
    ReasonForm,
    Takes,
    actor_of,
    of_one_project,
)
from memories.governance import curation
from memories.judgments.confirmations import confirm_memories
from memories.lineage import head_of, predecessors_of
from memories.models import Change, Confirmation, Entity, JournalEntry, Memory, Project, Relation
from memories.saving import Draft
from memories.search.query import ANY_STATUS, Query, search_memories
from memories.search.tags import with_tag

MOST_LISTED = 50

STATUSES = {
    **{name: (label, Q(status=name) & ANYWHERE) for name, label in Memory.Status.choices[1:]},
    "any": ("Any status", Q()),
}
REVIEW_STATES = {
    "needs_review": ("Needs review", lambda rows: rows.needing_review().filter(ANYWHERE)),
    "refuted": (
        "Refuted",
        lambda rows: rows.needing_review().filter(ANYWHERE, refuted_at__isnull=False),
    ),
    "fresh": ("Fresh", lambda rows: rows.fresh()),
}
PINNED = {"1": ("Pinned", lambda rows: rows.pinned().filter(ANYWHERE))}


def chosen_projects(request: HttpRequest) -> list[Project]:
    slug = request.GET.get("project", "")
    return [project for project in actor_of(request).projects() if slug in ("", project.slug)]


class TagFilter(Filter):
    parameter_name, title = "tag", "Tag"

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        tag = (self.value() or "").strip()
        return with_tag(queryset, chosen_projects(request), tag) if tag else queryset


def saved_by(memories: QuerySet[Memory], name: str) -> QuerySet[Memory]:
    own = Memory.objects.filter(Q(agent=name) | Q(actor_name=name))
    ids = list(own.values_list("id", flat=True)[:COUNTED_AHEAD])
    if len(ids) < COUNTED_AHEAD:
        return memories.filter(id__in=ids)
    # Put this way it uses neither index, so the database reads in order and stops after a page.
    return memories.exclude(~Q(agent=name), ~Q(actor_name=name))


def mentioning(memories: QuerySet[Memory], value: str) -> QuerySet[Memory]:
    return memories.filter(id__in=Entity.objects.filter(ANYWHERE, value=value).values("memory"))


def about_topic_key(entry: JournalEntry) -> str:
    steps = entry.changes.filter(kind="topic_key").count()  # A second one gives the key back.
    return "It is back without its topic key, which the newer memory keeps." if steps == 1 else ""


def is_active(memory: Memory) -> bool:
    return memory.is_active


@admin.register(Memory)
class MemoryAdmin(GovernedAdmin[Memory]):
    about = "What your agents believe. Stored text never changes: a correction is a successor."
    journal_kinds = [
        "memory",
        "memory_copy",
        "confirmation",
        "memory_pin",
        "topic_key",
        "staleness",
        "shelving",
    ]
    dashboard_list = "/dashboard/memories"
    dashboard_has_details = True

    grows_large = True
    list_display = ["memory", cells.project, "type", "state", "saver", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["title"]
    search_help_text = "Search, or paste an id"
    list_filter = [
        ProjectFilter,
        menu("type", "All types", choices_of("type", Memory.Type.choices)),
        menu("status", "Active", STATUSES, unset=Q(status=Memory.Status.ACTIVE)),
        menu("review", "Any review state", REVIEW_STATES),
        menu("pinned", "Pinned or not", PINNED),
        TagFilter,
        box("agent", "Agent", saved_by),
        box("entity", "Entity", mentioning, linked=True),
        box("session", "Session", lambda rows, id: rows.filter(session=id), linked=True),
    ]
    fields = [
        "state",
        "project",
        "type",
        "topic_key",
        "tag_links",
        "reach",
        "source",
        "actor_name",
        "agent",
        "person",
        "session",
        "created_at",
        "occurred_at",
        "last_seen_at",
        "review_after",
        "id",
    ]

    def search(self, request: HttpRequest, rows: QuerySet[Memory], text: str) -> QuerySet[Memory]:
        if (named := self.get_queryset(request).filter(id=text)).exists():
            return named
        asked = request.GET
        status = asked["status"] if asked.get("status") in STATUSES else Memory.Status.ACTIVE
        query = Query(
            text,
            status=ANY_STATUS if status == "any" else status,
            type=asked["type"] if asked.get("type") in Memory.Type.values else None,
            tag=asked.get("tag", "").strip(),
            limit=MOST_HITS,
        )
        hits = search_memories(actor_of(request), chosen_projects(request), query).hits
        hits = sorted(hits, key=lambda hit: not hit.memory.is_active)
        found: QuerySet[Memory] = ranked_then_containing(
            rows, [hit.memory.id for hit in hits], text
        )
        return found

    def state_of(self, row: Memory) -> object:
        return row.status, row.refuted_at

    def preview(self, row: Memory) -> str:
        return row.content

    def details(self, request: HttpRequest, row: Memory) -> dict[str, Any]:
        relations = Relation.objects.filter(Q(source=row) | Q(target=row))
        moves = Change.objects.filter(kind="memory_copy")
        originals = [move.after["original"] for move in moves.filter(subject_id=row.id)]
        leaving = Change.objects.filter(subject_id=row.id, entry__action="memory_move")
        copies = moves.filter(entry__in=leaving.values("entry"), after__original=row.id)
        reach = self.get_queryset(request)
        return {
            "head": head_of(row).memory,
            "successors": row.successors.order_by("created_at"),
            "replaced": list(row.replaces.all()[:2]),
            "predecessors": predecessors_of(row),
            "originals": reach.filter(id__in=originals),
            "copies": reach.filter(id__in=copies.values("subject_id")),
            "relations": relations.select_related("source", "target").order_by("-id")[:MOST_LISTED],
            "confirmations": row.confirmations.order_by("-created_at", "-id")[:MOST_LISTED],
            "proposals": row.proposals.order_by("-created_at")[:MOST_LISTED],
            "entities": row.entities.order_by("kind", "value")[:MOST_LISTED],
        }

    @admin.display
    def memory(self, row: Memory) -> str:
        return cells.headline(row, row.title, row.content)

    @admin.display(description="status")
    def state(self, row: Memory) -> str:
        due = cells.badge("refute", "refuted") if row.refuted_at else cells.badge("warn", "review")
        pinned = row.is_pinned and cells.badge("info", "pinned")
        return cells.joined([cells.badge(row.status), row.needs_review and due, pinned])

    @admin.display(description="agent")
    def saver(self, row: Memory) -> str:
        return self._filter_link("agent", row.agent or row.actor_name)

    @admin.display(description="tags")
    def tag_links(self, row: Memory) -> str:
        return cells.joined((self._filter_link("tag", tag) for tag in row.tags), ", ")

    @admin.display(description="shown")
    def reach(self, row: Memory) -> str | None:
        return row.reach_in_words or None

    @admin.display(description="on behalf of")
    def person(self, row: Memory) -> str | None:
        return row.author.username if row.author else None

    def _filter_link(self, name: str, value: str) -> str:
        return format_html('<a href="{}?{}">{}</a>', self.list_url, urlencode({name: value}), value)

    @Operation(
        "Add a memory",
        "Added {rows}.",
        takes=Takes.NO_ROW,
        form=memory_forms.AddForm,
        tone="primary",
    )
    def add(self, request: HttpRequest, project: Project, reason: str, **draft: Any) -> Memory:
        return curation.add_memory(actor_of(request), project, Draft(**draft), reason).memory

    @Operation(
        "Revise",
        "Revised {rows}. The earlier text stays in its lineage.",
        help="Your text is saved as a successor, which agents see from now on.",
        takes=Takes.ONE_ROW,
        when=is_active,
        form=memory_forms.ReviseForm,
        tone="primary",
        atomic=False,
    )
    def revise(self, request: HttpRequest, row: Memory, reason: str, **draft: Any) -> Memory:
        return curation.revise_memory(actor_of(request), row, Draft(**draft), reason).memory

    @Operation("Confirm", "Confirmed {rows}.", when=is_active)
    def confirm(self, request: HttpRequest, row: Memory) -> None:
        confirm_memories(actor_of(request), row.project, [row.id])

    @Operation(
        "Refute",
        "Refuted {rows}.",
        help="A refuted memory stays active, but ranks lower and is marked wherever it is shown.",
        when=is_active,
        form=memory_forms.RefuteForm,
    )
    def refute(self, request: HttpRequest, row: Memory, reason: str) -> None:
        verdict = Confirmation.Verdict.REFUTE
        confirm_memories(actor_of(request), row.project, [row.id], verdict, reason)

    @Operation(
        "Archive",
        "Archived {rows}.",
        help="Agents no longer recall an archived memory. It can be restored.",
        when=is_active,
        form=ReasonForm,
    )
    def archive(self, request: HttpRequest, row: Memory, reason: str) -> None:
        lifecycle.archive_memories(actor_of(request), row.project, [row.id], reason)

    @Operation(
        "Restore",
        "Restored {rows}.",
        help="The memory becomes active again, beside anything that replaced it.",
        when=lambda memory: not memory.is_active,
        form=ReasonForm,
    )
    def restore(self, request: HttpRequest, row: Memory, reason: str) -> str:
        entry = lifecycle.restore_memories(actor_of(request), row.project, [row.id], reason)
        return about_topic_key(entry)

    @Operation(
        "Merge",
        "Merged {rows} into this one.",
        help="One new memory replaces them all. Edit the joined text into one statement.",
        takes=Takes.SEVERAL_ROWS,
        when=is_active,
        form=memory_forms.MergeForm,
        together=True,
    )
    def merge(self, request: HttpRequest, rows: list[Memory], reason: str, **draft: Any) -> Memory:
        project, ids = of_one_project(rows)
        merged = curation.merge_memories(actor_of(request), project, ids, Draft(**draft), reason)
        return merged.memory

    @Operation(
        "Move",
        "Moved {rows}.",
        help="A copy is saved in the other project, and the original is archived.",
        when=is_active,
        form=memory_forms.MoveForm,
        atomic=False,
    )
    def move(self, request: HttpRequest, row: Memory, target: Project, reason: str) -> None:
        curation.move_memories(actor_of(request), row.project, [row.id], target, reason)

    @Operation(
        "Promote",
        "Promoted {rows}.",
        help="It moves to a project that this one draws on, and holds for all that draw on that.",
        when=is_active,
        form=memory_forms.PromoteForm,
        atomic=False,
    )
    def promote(self, request: HttpRequest, row: Memory, target: Project, reason: str) -> None:
        curation.promote_memories(actor_of(request), row.project, [row.id], target, reason)

    @erase_operation("the memory, with its judgments and confirmations")
    def erase(self, request: HttpRequest, rows: list[Memory], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)
