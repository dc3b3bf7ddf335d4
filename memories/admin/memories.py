from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from memories import lifecycle
from memories.admin import cells, memory_forms
from memories.admin.base import GovernedAdmin
from memories.admin.erasing import erase_operation, erase_rows
from memories.admin.listing import (
    COUNTED_AHEAD,
    Filter,
    ProjectFilter,
    box,
    choices_of,
    in_order,
    menu,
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
from memories.judgments.lineage import head_of, predecessors_of
from memories.models import Change, Confirmation, Memory, Project, Relation
from memories.saving import Draft
from memories.search.query import Query, search_memories
from memories.search.tags import with_tag
from memories.transactions import by_project

MOST_HITS = 200
MOST_LISTED = 50

STATUSES = choices_of("status", Memory.Status.choices[1:]) | {"any": ("Any status", Q())}
# Naming every project lets the database use the indexes that begin with one.
ANYWHERE = Q(project__in=Project.objects.all())
REVIEW_STATES = {
    "needs_review": ("Needs review", lambda rows: rows.needing_review().filter(ANYWHERE)),
    "refuted": (
        "Refuted",
        lambda rows: rows.needing_review().filter(ANYWHERE, refuted_at__isnull=False),
    ),
    "fresh": ("Fresh", lambda rows: rows.fresh()),
}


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


def is_active(memory: Memory) -> bool:
    return memory.is_active


@admin.register(Memory)
class MemoryAdmin(GovernedAdmin[Memory]):
    about = "What your agents believe. Stored text never changes: a correction is a successor."
    journal_kinds = ["memory", "memory_copy", "confirmation"]
    dashboard_list = "/dashboard/memories"
    dashboard_has_details = True

    grows_large = True
    list_display = ["memory", cells.project, "type", "state", "source", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["title"]
    search_help_text = "Search, or paste an id"
    list_filter = [
        ProjectFilter,
        menu("type", "All types", choices_of("type", Memory.Type.choices)),
        menu("status", "Active", STATUSES, unset=Q(status=Memory.Status.ACTIVE)),
        menu("review", "Any review state", REVIEW_STATES),
        TagFilter,
        box("agent", "Agent", saved_by),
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

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Memory], search_term: str
    ) -> tuple[QuerySet[Memory], bool]:
        text = search_term.strip()
        if not text:
            return queryset, False
        if (named := self.get_queryset(request).filter(id=text)).exists():
            return named, False
        actor, asked = actor_of(request), request.GET
        projects = chosen_projects(request)
        status = asked["status"] if asked.get("status") in STATUSES else Memory.Status.ACTIVE
        narrowing: dict[str, Any] = {
            "type": asked["type"] if asked.get("type") in Memory.Type.values else None,
            "tag": asked.get("tag", "").strip(),
        }
        pages = (
            search_memories(actor, projects, Query(text, status=each, limit=MOST_HITS, **narrowing))
            for each in (Memory.Status.values if status == "any" else [status])
        )
        return in_order(queryset, [hit.memory.id for page in pages for hit in page.hits]), False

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
    def source(self, row: Memory) -> str:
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
        "Added the memory.",
        takes=Takes.NO_ROW,
        form=memory_forms.AddForm,
        tone="primary",
        atomic=False,
    )
    def add(self, request: HttpRequest, project: Project, reason: str, **draft: Any) -> Memory:
        return curation.add_memory(actor_of(request), project, Draft(**draft), reason).memory

    @Operation(
        "Revise",
        "Saved the revision. The earlier text stays in its lineage.",
        help="Your text is saved as a successor, which agents see from now on.",
        takes=Takes.ONE_ROW,
        when=is_active,
        form=memory_forms.ReviseForm,
        tone="primary",
        atomic=False,
    )
    def revise(self, request: HttpRequest, rows: list[Memory], reason: str, **draft: Any) -> Memory:
        return curation.revise_memory(actor_of(request), rows[0], Draft(**draft), reason).memory

    @Operation("Confirm", "Confirmed {rows}.", when=is_active)
    def confirm(self, request: HttpRequest, rows: list[Memory]) -> None:
        for project, ids in by_project(rows):
            confirm_memories(actor_of(request), project, ids)

    @Operation(
        "Refute",
        "Refuted {rows}.",
        help="A refuted memory stays active, but ranks lower and is marked wherever it is shown.",
        when=is_active,
        form=memory_forms.RefuteForm,
    )
    def refute(self, request: HttpRequest, rows: list[Memory], reason: str) -> None:
        for project, ids in by_project(rows):
            confirm_memories(actor_of(request), project, ids, Confirmation.Verdict.REFUTE, reason)

    @Operation(
        "Archive",
        "Archived {rows}.",
        help="Agents no longer recall an archived memory. It can be restored.",
        when=is_active,
        form=ReasonForm,
    )
    def archive(self, request: HttpRequest, rows: list[Memory], reason: str) -> None:
        for project, ids in by_project(rows):
            lifecycle.archive_memories(actor_of(request), project, ids, reason)

    @Operation(
        "Restore",
        "Restored {rows}.",
        help="The memory becomes active again, beside anything that replaced it.",
        when=lambda memory: not memory.is_active,
        form=ReasonForm,
    )
    def restore(self, request: HttpRequest, rows: list[Memory], reason: str) -> None:
        for project, ids in by_project(rows):
            lifecycle.restore_memories(actor_of(request), project, ids, reason)

    @Operation(
        "Merge",
        "Merged {rows} into this one.",
        help="One new memory replaces them all. Edit the joined text into one statement.",
        takes=Takes.SEVERAL_ROWS,
        when=is_active,
        form=memory_forms.MergeForm,
        atomic=False,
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
    def move(self, request: HttpRequest, rows: list[Memory], target: Project, reason: str) -> None:
        project, ids = of_one_project(rows)
        curation.move_memories(actor_of(request), project, ids, target, reason)

    @erase_operation(
        "the memory, with its judgments and confirmations", memory_forms.EraseMemoriesForm
    )
    def erase(
        self,
        request: HttpRequest,
        rows: list[Memory],
        reason: str,
        relatives: Sequence[Memory] = (),
        **_: Any,
    ) -> HttpResponse:
        return erase_rows(request, [*rows, *relatives], reason)
