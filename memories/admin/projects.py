from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.forms.models import model_to_dict
from django.http import HttpRequest

from memories import limits, projects
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.lists import menu
from memories.admin.operations import (
    Operation,
    OperationForm,
    Takes,
    actor_of,
    administrators,
)
from memories.admin.repositories import BindingForm
from memories.models import Project
from memories.repositories import bindings

STATUSES = {"live": ("Live", Q(archived_at=None)), "archived": ("Archived", ~Q(archived_at=None))}


class NewProjectForm(OperationForm):
    slug = forms.CharField(help_text="Lowercase letters, digits and hyphens. It never changes.")
    display_name = forms.CharField(required=False, max_length=limits.NAME)


class NameForm(OperationForm):
    display_name = forms.CharField(required=False, max_length=limits.NAME)

    def prepare(self) -> None:
        self.initial = model_to_dict(self.rows[0])


class SettingsForm(NameForm):
    requires_approval = forms.BooleanField(
        required=False,
        label="Agents' writes wait for approval",
        help_text="Whatever adds text or retires a memory becomes a proposal for a curator.",
    )
    capture = forms.BooleanField(
        required=False,
        label="Capture traces",
        help_text="Store prompts, tool calls and replies. Recall works either way.",
    )
    retention_days = forms.IntegerField(
        label="Days to keep traces", min_value=1, max_value=limits.RETENTION_DAYS
    )
    history_days = forms.IntegerField(
        label="Days to keep prompts and replies",
        required=False,
        min_value=1,
        max_value=limits.RETENTION_DAYS,
        help_text="Left empty, they are kept as long as tool output.",
    )
    learning = forms.ChoiceField(
        label="Learned lessons", choices=Project.Learning.choices, required=False
    )
    draws_on = forms.ModelMultipleChoiceField(
        Project.objects.none(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Their memories are recalled here too, for those who may read them.",
    )

    def prepare(self) -> None:
        super().prepare()
        [project] = self.rows
        others = self.actor.projects().shared().exclude(id=project.id)
        choices = others.filter(Q(archived_at=None) | Q(id__in=project.draws_on.all()))
        self.offer("draws_on", choices.none() if project.owner_id else choices)


@admin.register(Project)
class ProjectAdmin(GovernedAdmin[Project]):
    about = "Each keeps its own memories, and has its own policy for agents' writes."
    journal_kinds = ["project"]
    dashboard_list = "/dashboard/projects"

    ordering = ["slug"]
    list_display = ["project", "state", "policy", cells.created]
    list_display_links = None
    search_fields = ["slug", "display_name"]
    list_filter = [menu("status", "Any status", STATUSES)]
    fields = [
        "state",
        "slug",
        "display_name",
        "policy",
        "capture",
        "retention_days",
        "history_days",
        "learning",
        "created_at",
    ]

    def within_reach(self, request: HttpRequest) -> QuerySet[Project]:
        return actor_of(request).projects().prefetch_related("draws_on")

    def heading(self, row: Project) -> str:
        return cells.name_of(row)

    def project_of(self, row: Project) -> Project:
        return row

    def state_of(self, row: Project) -> object:
        return model_to_dict(row, exclude=["draws_on"])  # That would cost a query for each row.

    @admin.display
    def project(self, row: Project) -> str:
        return cells.headline(row, cells.name_of(row), row.display_name)

    @admin.display(description="status")
    def state(self, row: Project) -> str:
        status = cells.badge("archived") if row.is_archived else cells.badge("active", "live")
        return cells.joined([status, row.is_default and cells.badge("info", "default")])

    @admin.display(description="agents' writes")
    def policy(self, row: Project) -> str:
        return "Wait for approval" if row.requires_approval else "Go live at once"

    @Operation(
        "Add a project",
        "Added {rows}.",
        takes=Takes.NO_ROW,
        who=lambda actor: actor.writes and actor.creates_projects,
        form=NewProjectForm,
        tone="primary",
    )
    def add(self, request: HttpRequest, slug: str, display_name: str) -> Project:
        return projects.create_project(actor_of(request), slug, display_name)

    @Operation(
        "Change settings",
        "Saved the settings.",
        takes=Takes.ONE_ROW,
        who=administrators,
        form=SettingsForm,
        tone="primary",
    )
    def configure(
        self,
        request: HttpRequest,
        row: Project,
        display_name: str,
        requires_approval: bool,
        learning: str,
        history_days: int | None,
        draws_on: QuerySet[Project],
        **capturing: Any,
    ) -> None:
        actor = actor_of(request)
        projects.rename_project(actor, row, display_name)
        projects.set_approval_policy(actor, row, requires_approval)
        projects.set_capture_policy(actor, row, **capturing)
        projects.set_history_period(actor, row, history_days)
        projects.set_learning_policy(actor, row, learning or row.learning)
        projects.set_drawn_projects(actor, row, list(draws_on))

    @Operation("Rename", "Renamed {rows}.", takes=Takes.ONE_ROW, who=administrators, form=NameForm)
    def rename(self, request: HttpRequest, row: Project, display_name: str) -> None:
        projects.rename_project(actor_of(request), row, display_name)

    @Operation(
        "Bind a repository",
        "Bound the repository to {rows}.",
        takes=Takes.ONE_ROW,
        when=lambda project: not (project.is_archived or project.owner_id),
        form=BindingForm,
        atomic=False,
    )
    def bind(self, request: HttpRequest, row: Project, **repository: Any) -> None:
        bindings.bind_repository(actor_of(request), row, **repository)

    @Operation(
        "Archive",
        "Archived {rows}.",
        help="An archived project keeps its data, and refuses agents and anything new.",
        who=administrators,
        when=lambda project: not (project.is_archived or project.is_default),
        form=OperationForm,
    )
    def archive(self, request: HttpRequest, row: Project) -> None:
        projects.archive_project(actor_of(request), row)

    @Operation("Unarchive", "Unarchived {rows}.", who=administrators, when=lambda p: p.is_archived)
    def unarchive(self, request: HttpRequest, row: Project) -> None:
        projects.unarchive_project(actor_of(request), row)

    @Operation(
        "Bring back",
        "Brought back {rows}.",
        takes=Takes.ONE_ROW,
        when=lambda project: project.is_archived and project.owner_id is not None,
    )
    def bring_back(self, request: HttpRequest, row: Project) -> None:
        projects.unarchive_project(actor_of(request), row)
