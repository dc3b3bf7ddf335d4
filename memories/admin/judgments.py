import json
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.lists import ANYWHERE, Narrowing, ProjectFilter, choices_of, menu
from memories.admin.memories import about_topic_key
from memories.admin.operations import Operation, ReasonForm, actor_of
from memories.judgments import relations
from memories.models import Relation

KEEP_SECOND = "superseded_by"
MEANINGS = {
    "supersedes": "The first replaces the second, which is retired.",
    KEEP_SECOND: "The second replaces the first, which is retired.",
    "conflicts_with": "They contradict each other. Both stay, and are marked.",
    "related": "They are about the same subject.",
    "compatible": "Both hold.",
    "scoped": "Each holds in its own context.",
    "not_conflict": "A false alarm. The pair is not raised again.",
}
NAMES = dict(Relation.Verb.choices) | {
    "supersedes": "Keep the first",
    KEEP_SECOND: "Keep the second",
}
VERDICTS = [(verb, NAMES[verb], meaning) for verb, meaning in MEANINGS.items()]
STATUSES: dict[str, tuple[str, Narrowing]] = {
    "awaiting": ("Awaiting a verdict", lambda rows: rows.awaiting_verdict().filter(ANYWHERE)),
    **{name: (label, Q(status=name) & ANYWHERE) for name, label in Relation.Status.choices},
}


class VerdictForm(ReasonForm):
    verb = forms.ChoiceField(
        label="Verdict",
        choices=[(verb, f"{name}: {meaning}") for verb, name, meaning in VERDICTS],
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
        turned = row.target.replaces.filter(id=row.source_id).exists()
        return {
            "verdicts": VERDICTS,
            "standing": KEEP_SECOND if turned else row.verb,
            "evidence": evidence,
        }

    def named(self, row: Relation) -> str:
        return "the pair"

    def preview(self, row: Relation) -> str:
        return f"1. {row.source.content}\n\n2. {row.target.content}"

    def state_of(self, row: Relation) -> object:
        return row.status, row.verb, len(row.overruled), row.source.status, row.target.status

    @admin.display(description="first and second")
    def pair(self, row: Relation) -> str:
        return cells.headline(row, row.source.title, row.target.title)

    @admin.display(description="verdict")
    def state(self, row: Relation) -> str:
        return cells.badge(row.verb or row.status, row.get_verb_display())

    @Operation(
        "Judge",
        "Judged {rows}.",
        help="Your verdict overrules any earlier one, and no agent can change it.",
        form=VerdictForm,
    )
    def judge(self, request: HttpRequest, row: Relation, verb: str, reason: str) -> str:
        actor = actor_of(request)
        if verb == KEEP_SECOND:
            relations.keep_target(actor, row, reason)
            return f"Kept “{row.target}”. The other is superseded."
        entry = relations.judge(actor, row.project, row.id, relations.Verdict(verb, reason)).entry
        if verb == Relation.Verb.SUPERSEDES:
            return f"Kept “{row.source}”. The other is superseded."
        if entry.changes.filter(kind="memory").exists():
            return f"The superseded memory is active again. {about_topic_key(entry)}".strip()
        return ""

    @Operation(
        "Give up", "Gave up on {rows}.", when=lambda row: row.status == Relation.Status.PENDING
    )
    def orphan(self, request: HttpRequest, row: Relation) -> None:
        relations.orphan_judgments(actor_of(request), row.project, [row.id])
