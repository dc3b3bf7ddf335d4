from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from memories import journal
from memories.access import ActorKind
from memories.action_labels import noun_of
from memories.admin import cells, erasure_forms
from memories.admin.base import GovernedAdmin
from memories.admin.lists import ProjectFilter, box, choices_of, menu
from memories.admin.operations import Operation, ReasonForm, Takes, actor_of, administrators
from memories.admin.subjects import name_subjects, subjects_of
from memories.errors import Conflict, Refusal
from memories.governance import erasure
from memories.models import Change, JournalEntry
from rembric_client.plurals import counted

MOST_CHANGES = 200

SUBJECTS = {
    prefix: (label, Q(action__startswith=prefix))
    for prefix, label in {
        "memory": "Memories",
        "judgment": "Judgments",
        "proposal": "Proposals",
        "session": "Sessions",
        "summary": "Summaries",
        "prompt": "Prompts",
        "project": "Projects",
        "repository": "Repositories",
        "token": "Tokens",
        "grant": "Grants",
        "person": "People",
        "invitation": "Invitations",
        "sign_in": "Sign-ins",
        "import": "Imports",
        "export": "Exports",
        "erase": "Erasures",
        "undo": "Undos",
    }.items()
}


def about_subject(entries: QuerySet[JournalEntry], subject_id: str) -> QuerySet[JournalEntry]:
    return entries.filter(id__in=Change.objects.filter(subject_id=subject_id).values("entry"))


def described(state: dict[str, Any]) -> str:
    facts = (
        format_html("{}: {}", name.replace("_", " "), cells.plain(value))
        for name, value in state.items()
    )
    return cells.joined(facts, mark_safe("<br>"))


@admin.register(JournalEntry)
class JournalAdmin(GovernedAdmin[JournalEntry]):
    about = "Who changed what, when and why. It holds ids and states, never a memory's text."

    list_display = ["what", "who", cells.project, "state", cells.column("created_at", "when")]
    list_display_links = None
    list_select_related = ["project", "person"]
    search_fields = ["reason"]
    search_help_text = "Search the reasons"
    list_filter = [
        ProjectFilter,
        menu("about", "About anything", SUBJECTS),
        menu("by", "By anybody", choices_of("actor_kind", ActorKind.choices)),
        box("actor", "Name", lambda rows, name: rows.filter(actor_name=name)),
        box("subject", "Id of a row", about_subject),
    ]
    fields = ["state", "who", "project", cells.column("created_at", "when"), "undone_by", "id"]

    def within_reach(self, request: HttpRequest) -> QuerySet[JournalEntry]:
        return journal.visible_entries(actor_of(request))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        name_subjects(request, listing.result_list)
        return listing

    def heading(self, row: JournalEntry) -> str:
        return row.label

    def counted(self, number: int) -> str:
        return counted(number, "entry", "entries")

    def counterpart_of(self, row: JournalEntry) -> str:
        return f"/dashboard/consolidation/{row.run_id}" if row.run_id else ""

    def details(self, request: HttpRequest, row: JournalEntry) -> dict[str, Any]:
        changes = list(row.changes.order_by("id")[:MOST_CHANGES])
        subjects = subjects_of(request, changes)
        return {
            "changes": [
                (c, subjects.get(c.id), noun_of(c.kind), described(c.before), described(c.after))
                for c in changes
            ],
            "total": row.changes.count(),
            "undoes": self.get_queryset(request).filter(undone_by=row).first(),
            "warning": erasure.BACKUP_WARNING if row.action == "erase" else "",
        }

    @admin.display
    def what(self, row: JournalEntry) -> str:
        return cells.headline(row, row.label, row.reason)

    @admin.display
    def who(self, row: JournalEntry) -> str:
        if row.actor_kind == ActorKind.AGENT and row.person:
            return f"{row.actor_name}, an agent of {row.person.username}"
        return row.actor_name if row.person else f"{row.actor_name} ({row.actor_kind})"

    @admin.display(description="undo")
    def state(self, row: JournalEntry) -> str:
        if row.undone_by_id:
            return cells.badge("info", "undone")
        return cells.badge("good", "possible") if row.undoable else cells.badge("final")

    @Operation(
        "Undo",
        help="Each row goes back to its earlier state, unless it has changed again since.",
        when=lambda entry: entry.undoable and entry.undone_by_id is None,
        form=ReasonForm,
        tone="primary",
        together=True,
    )
    def undo(self, request: HttpRequest, rows: list[JournalEntry], reason: str) -> str:
        results, refused = [], []
        for entry in rows:
            try:
                results.append(journal.undo(actor_of(request), entry, reason))
            except Refusal as refusal:
                refused.append(refusal.message)
        if not results:
            raise Conflict(journal.some_of(refused))
        return journal.outcome_of(results, refused)

    @Operation(
        "Erase a secret",
        help="First shows where this text stands, in every project. You then choose what goes. "
        f"{erasure_forms.CONSEQUENCES}",
        takes=Takes.NO_ROW,
        who=administrators,
        form=erasure_forms.PhraseForm,
        tone="danger",
    )
    def erase(self, request: HttpRequest, **choices: Any) -> HttpResponse:
        return erasure_forms.erase_phrase(request, **choices)
