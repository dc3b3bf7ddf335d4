from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from memories import limits
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.erasure_forms import erase_operation, erase_rows
from memories.admin.lists import ProjectFilter, menu
from memories.admin.memories import MemoryAdmin
from memories.admin.memory_forms import ProjectField, TextField
from memories.admin.operations import Operation, OperationForm, Takes, actor_of
from memories.models import Memory, Project
from rembric_client.text import one_line, snippet
from sessions_app.models import Handoff, Pin
from sessions_app.notes import handoffs, pins

UNPINNED = menu(
    "unpinned",
    "Pinned",
    {"only": ("Unpinned", Q(cleared_at__isnull=False)), "too": ("Pinned or not", Q())},
    unset=Q(cleared_at=None),
)
ANSWERED = menu(
    "state",
    "Open or closed",
    {"open": ("Open", Q(answered_at=None)), "closed": ("Closed", Q(answered_at__isnull=False))},
)


class PinForm(OperationForm):
    project = ProjectField()
    text = forms.CharField(max_length=limits.PIN_TEXT, help_text="One line.")
    branch = forms.CharField(
        required=False, max_length=limits.BRANCH, help_text="Leave it empty for every branch."
    )

    def prepare(self) -> None:
        self.offer("project", self.actor.projects().live())


@admin.register(Pin)
class PinAdmin(GovernedAdmin[Pin]):
    about = "Lines that go before every prompt. A memory is pinned on its own page."
    journal_kinds = ["pin"]

    list_display = ["pin", cells.project, "scope", "state", "actor_name", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["text"]
    list_filter = [ProjectFilter, UNPINNED]
    fields = ["state", "project", "scope", "branch", "actor_name", "created_at", "id"]

    def within_reach(self, request: HttpRequest) -> QuerySet[Pin]:
        return pins.visible_pins(actor_of(request))

    @admin.display
    def pin(self, row: Pin) -> str:
        return cells.headline(row, row.text, row.branch)

    @admin.display(description="status")
    def state(self, row: Pin) -> str:
        return cells.badge("unpinned") if row.cleared_at else cells.badge("active", "pinned")

    @Operation("Pin a line", "Pinned the line.", takes=Takes.NO_ROW, form=PinForm, tone="primary")
    def add(self, request: HttpRequest, project: Project, text: str, branch: str) -> Pin:
        scope = Pin.Scope.BRANCH if branch else Pin.Scope.PROJECT
        return pins.pin_text(actor_of(request), project, text, scope=scope, branch=branch)[0]

    @Operation("Unpin", "Unpinned {rows}.", when=lambda pin: pin.cleared_at is None)
    def unpin(self, request: HttpRequest, row: Pin) -> None:
        pins.set_pinned(actor_of(request), row.project, row.id, False)

    @Operation("Pin again", "Restored {rows}.", when=lambda pin: pin.cleared_at is not None)
    def restore(self, request: HttpRequest, row: Pin) -> None:
        pins.set_pinned(actor_of(request), row.project, row.id, True)

    @erase_operation("the pin")
    def erase(self, request: HttpRequest, rows: list[Pin], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)


admin.site.unregister(Memory)


@admin.register(Memory)
class PinnableMemoryAdmin(MemoryAdmin):
    """Pins are this app's, so it adds their operations to a memory's."""

    @Operation("Pin", "Pinned {rows}.", when=lambda row: row.is_active and not row.is_pinned)
    def pin(self, request: HttpRequest, row: Memory) -> None:
        pins.set_pinned(actor_of(request), row.project, row.id, True)

    @Operation("Unpin", "Unpinned {rows}.", when=lambda row: row.is_pinned)
    def unpin(self, request: HttpRequest, row: Memory) -> None:
        pins.set_pinned(actor_of(request), row.project, row.id, False)


class HandoffForm(OperationForm):
    project = ProjectField()
    content = TextField(max_length=limits.HANDOFF)
    to = forms.CharField(
        required=False, max_length=limits.NAME, help_text="An agent or a person. Optional."
    )
    action = forms.ChoiceField(choices=Handoff.Action.choices)

    def prepare(self) -> None:
        self.offer("project", self.actor.projects().live())


class AnswerForm(OperationForm):
    verdict = forms.ChoiceField(
        choices=[choice for choice in Handoff.Verdict.choices if choice[0] in Handoff.ANSWERS]
    )
    comments = TextField(required=False, max_length=limits.REASON)


@admin.register(Handoff)
class HandoffAdmin(GovernedAdmin[Handoff]):
    about = "Notes that brief new sessions until somebody answers them."
    journal_kinds = ["handoff"]

    list_display = ["handoff", cells.project, "state", "actor_name", "to", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["content"]
    list_filter = [ProjectFilter, ANSWERED]
    fields = ["state", "project", "action", "actor_name", "to", "session", "created_at", "id"]

    def heading(self, row: Handoff) -> str:
        return snippet(one_line(row.content), limits.TITLE)

    def preview(self, row: Handoff) -> str:
        return row.content

    @admin.display
    def handoff(self, row: Handoff) -> str:
        return cells.headline(row, self.heading(row), row.comments)

    @admin.display(description="status")
    def state(self, row: Handoff) -> str:
        return cells.badge(row.verdict) if row.verdict else cells.badge("pending", "open")

    @Operation(
        "Leave a handoff", "Left the handoff.", takes=Takes.NO_ROW, form=HandoffForm, tone="primary"
    )
    def add(self, request: HttpRequest, project: Project, **fields: Any) -> Handoff:
        return handoffs.leave_handoff(actor_of(request), project, **fields)

    @Operation(
        "Answer",
        "Answered {rows}.",
        when=lambda handoff: handoff.answered_at is None,
        form=AnswerForm,
        tone="primary",
    )
    def answer(self, request: HttpRequest, row: Handoff, **fields: Any) -> None:
        handoffs.answer_handoff(actor_of(request), row.project, row.id, **fields)

    @erase_operation("the handoff")
    def erase(self, request: HttpRequest, rows: list[Handoff], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)
