import json
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.listing import ProjectFilter, choices_of, menu
from memories.admin.operations import Operation, ReasonForm, actor_of
from memories.judgments import relations
from memories.models import Relation
from memories.transactions import by_project

MEANINGS = {
    Relation.Verb.SUPERSEDES: "The source replaces the target, which is retired.",
    Relation.Verb.CONFLICTS_WITH: "They contradict each other. Both stay, and are marked.",
    Relation.Verb.RELATED: "They are about the same subject.",
    Relation.Verb.COMPATIBLE: "Both hold.",
    Relation.Verb.SCOPED: "Each holds in its own context.",
    Relation.Verb.NOT_CONFLICT: "A false alarm. The pair is not raised again.",
}
STATUSES = {
    "awaiting": ("Awaiting a verdict", lambda rows: rows.awaiting_verdict()),
    **choices_of("status", Relation.Status.choices),
}


class VerdictForm(ReasonForm):
    verb = forms.ChoiceField(
        label="Verdict",
        choices=[(verb.value, f"{verb.label}: {meaning}") for verb, meaning in MEANINGS.items()],
        widget=forms.RadioSelect,
    )

    field_order = ["verb"]


@admin.register(Relation)
class JudgmentAdmin(GovernedAdmin[Relation]):
    about = "Pairs of memories that may repeat or contradict each other, and the verdicts on them."
    journal_kinds = ["judgment"]
    dashboard_list = "/dashboard/judgments"
    dashboard_has_details = True

    grows_large = True
    list_display = ["pair", cells.project, "state", "actor_name", cells.created]
    list_display_links = None
    list_select_related = ["project", "source", "target"]
    search_fields = ["source__title", "target__title", "id__exact"]
    search_help_text = "Search the memories' titles"
    list_filter = [
        ProjectFilter,
        menu("status", "Any status", STATUSES),
        menu("verdict", "Any verdict", choices_of("verb", Relation.Verb.choices)),
    ]
    fields = ["state", "project", "actor_name", "judged_at", "confidence", "created_at", "id"]

    def heading(self, row: Relation) -> str:
        return f"“{row.source.title}” and “{row.target.title}”"

    def details(self, request: HttpRequest, row: Relation) -> dict[str, Any]:
        evidence = row.evidence and json.dumps(row.evidence, ensure_ascii=False, indent=2)
        return {"meanings": list(MEANINGS.items()), "evidence": evidence}

    @admin.display(description="source and target")
    def pair(self, row: Relation) -> str:
        return cells.headline(row, row.source.title, row.target.title)

    @admin.display(description="verdict")
    def state(self, row: Relation) -> str:
        return cells.badge(row.verb or row.status)

    @Operation(
        "Judge",
        "Judged {rows}.",
        help="Your verdict overrules any earlier one, and no agent can change it.",
        form=VerdictForm,
    )
    def judge(self, request: HttpRequest, rows: list[Relation], verb: str, reason: str) -> None:
        for project, ids in by_project(rows):
            for id in ids:
                relations.judge(actor_of(request), project, id, relations.Verdict(verb, reason))

    @Operation(
        "Leave unjudged", "Orphaned {rows}.", when=lambda row: row.status == Relation.Status.PENDING
    )
    def orphan(self, request: HttpRequest, rows: list[Relation]) -> None:
        for project, ids in by_project(rows):
            relations.orphan_judgments(actor_of(request), project, ids)
