from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from memories import limits, proposals
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.erasure_forms import erase_operation, erase_rows
from memories.admin.lists import ProjectFilter, choices_of, menu
from memories.admin.memory_forms import TagsField, TextField
from memories.admin.operations import Operation, ReasonForm, Takes, actor_of
from memories.lifecycle import topic_holder
from memories.models import Proposal

STATUSES = choices_of("status", Proposal.Status.choices[1:]) | {"any": ("Any status", Q())}
STATES = {"pending": "pending", "approved": "good", "rejected": "bad"}


class EditForm(ReasonForm):
    title = forms.CharField(max_length=limits.TITLE)
    text = TextField(max_length=limits.MEMORY_CONTENT)
    tags = TagsField(required=False, help_text="Separated by commas.")

    field_order = ["title", "text", "tags"]

    def prepare(self) -> None:
        [row] = self.rows
        self.initial = {"title": row.title, "text": row.text, "tags": row.details.get("tags")}
        if not row.title or row.kind == "judgment_verdict":
            del self.fields["title"]
        if "tags" not in row.details:
            del self.fields["tags"]


def is_pending(proposal: Proposal) -> bool:
    return proposal.is_pending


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

    def state_of(self, row: Proposal) -> object:
        return row.status, proposals.fingerprint(row)

    def preview(self, row: Proposal) -> str:
        return row.text

    def details(self, request: HttpRequest, row: Proposal) -> dict[str, Any]:
        is_save = row.kind == "memory_save" and row.is_pending
        return {
            "edited": row.decision and row.decision.action == "proposal_approve_edited",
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
        "Approved {rows}.",
        help="Each write is made in the name of whoever proposed it, oldest first.",
        when=is_pending,
        form=ReasonForm,
        tone="primary",
        atomic=False,
        oldest_first=True,
    )
    def approve(self, request: HttpRequest, row: Proposal, reason: str) -> None:
        proposals.approve(actor_of(request), row, reason)

    @Operation(
        "Edit and approve",
        "Approved {rows}, in your words.",
        help="Agents get only the text that you approve here.",
        takes=Takes.ONE_ROW,
        when=lambda row: row.is_pending and bool(row.text) and row.kind != "memory_archive",
        form=EditForm,
        atomic=False,
    )
    def edit(self, request: HttpRequest, row: Proposal, reason: str, **wording: Any) -> None:
        proposals.approve(actor_of(request), row, reason, edit=proposals.Edit(**wording))

    @Operation("Reject", "Rejected {rows}.", when=is_pending, form=ReasonForm)
    def reject(self, request: HttpRequest, row: Proposal, reason: str) -> None:
        proposals.reject(actor_of(request), row, reason)

    @erase_operation("the proposal")
    def erase(self, request: HttpRequest, rows: list[Proposal], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)
