from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from memories.access import Actor
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.erasing import erase_operation, erase_rows
from memories.admin.listing import ProjectFilter, choices_of, menu
from memories.admin.operations import Operation, ReasonForm, actor_of
from memories.errors import Conflict, Refusal
from memories.governance import proposals
from memories.lifecycle import topic_holder
from memories.models import JournalEntry, Proposal

STATUSES = choices_of("status", Proposal.Status.choices[1:]) | {"any": ("Any status", Q())}
STATES = {"pending": "pending", "approved": "good", "rejected": "bad"}


class DecisionForm(ReasonForm):
    read = forms.CharField(required=False, widget=forms.HiddenInput)

    def prepare(self) -> None:
        self.initial["read"] = proposals.fingerprint(*self.rows)


@admin.register(Proposal)
class ProposalAdmin(GovernedAdmin[Proposal]):
    about = "Writes that change nothing until a curator approves them."
    journal_kinds = ["proposal"]
    dashboard_list = "/dashboard/inbox"

    list_display = ["proposal", "asks_to", cells.project, "state", "actor_name", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["title", "text", "id__exact"]
    list_filter = [
        ProjectFilter,
        menu("status", "Pending", STATUSES, unset=Q(status=Proposal.Status.PENDING)),
        menu("origin", "Any origin", choices_of("origin", Proposal.Origin.choices)),
    ]
    fields = ["state", "asks_to", "project", "origin", "actor_name", "session", "created_at", "id"]

    def heading(self, row: Proposal) -> str:
        return row.title or proposals.label_of(row)

    def details(self, request: HttpRequest, row: Proposal) -> dict[str, Any]:
        is_save = row.kind == "memory_save" and row.is_pending
        return {
            "read": proposals.fingerprint(row),
            "memories": row.memories.order_by("-created_at"),
            "holder": is_save and topic_holder(row.project_id, row.details.get("topic_key")),
            "arguments": [
                (name.replace("_", " "), cells.plain(value))
                for name, value in row.details.items()
                if value and name not in ("ids", "source", "target", "revises")
            ],
        }

    @admin.display
    def proposal(self, row: Proposal) -> str:
        return cells.headline(row, self.heading(row), row.text)

    @admin.display
    def asks_to(self, row: Proposal) -> str:
        return proposals.label_of(row)

    @admin.display(description="status")
    def state(self, row: Proposal) -> str:
        return cells.badge(STATES[row.status], row.status)

    @Operation(
        "Approve",
        help="Each write is made in the name of whoever proposed it, oldest first.",
        when=lambda row: row.is_pending,
        form=DecisionForm,
        tone="primary",
        atomic=False,
    )
    def approve(self, request: HttpRequest, rows: list[Proposal], reason: str, read: str) -> None:
        if read and read != proposals.fingerprint(*rows):
            raise Conflict("The text has changed since you opened it. Go back and read it again.")
        self._decide(request, rows, reason, proposals.approve, "Approved")

    @Operation("Reject", when=lambda row: row.is_pending, form=DecisionForm, atomic=False)
    def reject(self, request: HttpRequest, rows: list[Proposal], reason: str, read: str) -> None:
        self._decide(request, rows, reason, proposals.reject, "Rejected")

    @erase_operation("the proposal")
    def erase(
        self, request: HttpRequest, rows: list[Proposal], reason: str, **_: Any
    ) -> HttpResponse:
        return erase_rows(request, rows, reason)

    def _decide(
        self,
        request: HttpRequest,
        rows: list[Proposal],
        reason: str,
        decide: Callable[[Actor, Proposal, str], JournalEntry],
        done: str,
    ) -> None:
        """One that no longer applies does not hold up the others."""
        entries = []
        for proposal in reversed(rows):
            try:
                entries.append(decide(actor_of(request), proposal, reason).id)
            except Refusal as refusal:
                messages.error(request, refusal.message)
        if entries:
            message = f"{done} {self.counted(len(entries))}."
            messages.success(request, message, extra_tags=" ".join(entries))
