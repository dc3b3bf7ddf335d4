from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from memories import limits, prompts
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.erasure_forms import erase_operation, erase_rows
from memories.admin.lists import MOST_HITS, ProjectFilter, menu, ranked_then_containing
from memories.admin.memory_forms import ProjectField, TagsField, TextField
from memories.admin.operations import Operation, OperationForm, Takes, actor_of
from memories.models import Project, Prompt
from memories.search.prompts import search_prompts

DELETED = menu(
    "deleted",
    "Not deleted",
    {"only": ("Deleted", Q(deleted_at__isnull=False)), "too": ("Deleted or not", Q())},
    unset=Q(deleted_at=None),
)


class PromptForm(OperationForm):
    project = ProjectField()
    title = forms.CharField(max_length=limits.TITLE)
    content = TextField(max_length=limits.PROMPT_CONTENT)
    tags = TagsField(required=False, help_text="Separated by commas.")

    def prepare(self) -> None:
        self.offer("project", self.actor.projects().live())
        for prompt in self.rows:
            del self.fields["project"]
            self.initial = {"title": prompt.title, "content": prompt.content, "tags": prompt.tags}


def is_live(prompt: Prompt) -> bool:
    return prompt.deleted_at is None


@admin.register(Prompt)
class PromptAdmin(GovernedAdmin[Prompt]):
    about = "Each project's library of reusable text."
    journal_kinds = ["prompt"]
    dashboard_list = "/dashboard/prompts"
    dashboard_has_details = True

    list_display = ["prompt", cells.project, "state", "actor_name", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["title"]
    list_filter = [ProjectFilter, DELETED]
    fields = ["state", "project", "tags", "replaces", "actor_name", "session", "created_at", "id"]

    def search(self, request: HttpRequest, rows: QuerySet[Prompt], text: str) -> QuerySet[Prompt]:
        hits, _ = search_prompts(rows, text, MOST_HITS)
        found: QuerySet[Prompt] = ranked_then_containing(rows, [each.id for each in hits], text)
        return found

    def preview(self, row: Prompt) -> str:
        return row.content

    @admin.display
    def prompt(self, row: Prompt) -> str:
        return cells.headline(row, row.title, row.content)

    @admin.display(description="status")
    def state(self, row: Prompt) -> str:
        return cells.badge("deleted" if row.deleted_at else "active")

    @Operation("Add a prompt", "Added {rows}.", takes=Takes.NO_ROW, form=PromptForm, tone="primary")
    def add(self, request: HttpRequest, project: Project, **text: Any) -> Prompt:
        return prompts.save_prompt(actor_of(request), project, **text)

    @Operation(
        "Revise",
        "Revised {rows}.",
        help="Your text is saved as a new prompt, which replaces this one.",
        takes=Takes.ONE_ROW,
        when=is_live,
        form=PromptForm,
        tone="primary",
    )
    def revise(self, request: HttpRequest, row: Prompt, **text: Any) -> Prompt:
        return prompts.save_prompt(actor_of(request), row.project, replaces=row.id, **text)

    @Operation("Delete", "Deleted {rows}.", when=is_live)
    def delete(self, request: HttpRequest, row: Prompt) -> None:
        prompts.delete_prompts(actor_of(request), row.project, [row.id])

    @Operation("Restore", "Restored {rows}.", when=lambda prompt: not is_live(prompt))
    def restore(self, request: HttpRequest, row: Prompt) -> None:
        prompts.restore_prompts(actor_of(request), row.project, [row.id])

    @erase_operation("the prompt")
    def erase(self, request: HttpRequest, rows: list[Prompt], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)
