from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.lists import ProjectFilter, menu
from memories.admin.memory_forms import ProjectField, TagsField
from memories.admin.operations import Operation, OperationForm, Takes, actor_of
from memories.models import PendingRepository, Project, RepositoryBinding
from memories.repositories import bindings

DASHBOARD = "/dashboard/projects/repositories"


class TargetForm(OperationForm):
    project = ProjectField()
    move = forms.BooleanField(
        required=False, initial=True, label="Drop its bindings to other projects"
    )

    def prepare(self) -> None:
        self.offer("project", self.actor.projects().live().shared())
        self.initial["project"] = self.rows[0].project_id if self.rows else None


class BindingForm(TargetForm):
    fingerprint = forms.CharField(
        label="Root commit", help_text="From: git rev-list --first-parent --max-parents=0 HEAD"
    )
    remotes = TagsField(required=False, help_text="Separated by commas. They tell forks apart.")

    field_order = ["fingerprint", "remotes"]

    def prepare(self) -> None:
        if self.rows:  # The project that it is for.
            del self.fields["project"]
        else:
            super().prepare()


@admin.register(RepositoryBinding)
class BindingAdmin(GovernedAdmin[RepositoryBinding]):
    about = "Which project a git repository's sessions go to, wherever it is checked out."
    journal_kinds = ["repository"]
    dashboard_list = "/dashboard/projects"

    list_display = ["repository", cells.project, "created_by", cells.created]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["fingerprint", "remotes"]
    list_filter = [ProjectFilter]
    fields = ["project", "fingerprint", "remotes", "created_by", "created_at"]

    @admin.display
    def repository(self, row: RepositoryBinding) -> str:
        return cells.headline(row, row, row.fingerprint)

    @Operation(
        "Bind a repository",
        "Bound {rows}.",
        takes=Takes.NO_ROW,
        form=BindingForm,
        tone="primary",
    )
    def add(
        self,
        request: HttpRequest,
        project: Project,
        fingerprint: str,
        remotes: list[str],
        move: bool,
    ) -> RepositoryBinding:
        return bindings.bind_repository(actor_of(request), project, fingerprint, remotes, move=move)

    @Operation("Rebind", "Bound {rows}.", takes=Takes.ONE_ROW, form=TargetForm, atomic=False)
    def rebind(
        self, request: HttpRequest, row: RepositoryBinding, project: Project, move: bool
    ) -> RepositoryBinding:
        return self.add(request, project, row.fingerprint, row.remotes, move)

    @Operation("Unbind", "Unbound {rows}.")
    def unbind(self, request: HttpRequest, row: RepositoryBinding) -> None:
        bindings.unbind_repository(actor_of(request), row)


@admin.register(PendingRepository)
class PendingRepositoryAdmin(GovernedAdmin[PendingRepository]):
    about = "Repositories that agents worked in, and that wait for your decision."
    journal_kinds = ["pending_repository"]
    dashboard_list = DASHBOARD

    ordering = ["-last_seen_at", "id"]
    list_display = ["repository", "kind", cells.project, cells.column("last_seen_at", "last seen")]
    list_display_links = None
    list_select_related = ["project"]
    list_filter = [
        menu(
            "view",
            "Waiting",
            {"discarded": ("Discarded", ~Q(discarded_at=None))},
            unset=Q(discarded_at=None),
        )
    ]
    fields = ["kind", "project", "fingerprint", "remotes", "last_seen_at", "discarded_at"]

    def within_reach(self, request: HttpRequest) -> QuerySet[PendingRepository]:
        visible = bindings.visible_pending(actor_of(request))
        return visible.waiting() | visible.discarded()

    def state_of(self, row: PendingRepository) -> object:
        return row.remotes

    @admin.display
    def repository(self, row: PendingRepository) -> str:
        return cells.headline(row, row, row.fingerprint)

    @Operation(
        "Bind", "Bound {rows}.", takes=Takes.ONE_ROW, form=TargetForm, tone="primary", atomic=False
    )
    def bind(
        self, request: HttpRequest, row: PendingRepository, project: Project, move: bool
    ) -> RepositoryBinding:
        return bindings.accept_pending(actor_of(request), row, project, move=move)

    @Operation("Discard", "Discarded {rows}.", when=lambda row: row.discarded_at is None)
    def discard(self, request: HttpRequest, row: PendingRepository) -> None:
        bindings.discard_pending(actor_of(request), row)

    @Operation("Restore", "Restored {rows}.", when=lambda row: row.discarded_at is not None)
    def restore(self, request: HttpRequest, row: PendingRepository) -> None:
        bindings.restore_pending(actor_of(request), row)
