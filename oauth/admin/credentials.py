"""What the pages of tokens and grants share."""

from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from memories.access import Actor
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.lists import Narrowing, menu
from memories.admin.operations import OperationForm, actor_of
from memories.models import Project
from oauth.models import Credential

Row = TypeVar("Row", bound=Credential)

OWNER = cells.column("principal.person.username", "owner")
LAST_USED = cells.column("last_used_at", "last used")
EXPIRES = cells.column("expires_at", "expires")


def _in_state(name: str) -> Narrowing:
    return lambda rows: rows.filter(Credential.states()[name])


STATES = {name: (name.title(), _in_state(name)) for name in Credential.states()}


class ReachForm(OperationForm):
    """Nothing is ticked at first, so nobody grants everything by default."""

    projects = forms.ModelMultipleChoiceField(
        Project.objects.none(), required=False, widget=forms.CheckboxSelectMultiple
    )
    all_projects = forms.BooleanField(required=False, label="All projects, now and later")

    def prepare(self) -> None:
        self.offer("projects", self.actor.projects().shared())

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("projects") and self.cleaned_data.get("all_projects"):
            self.add_error(
                "projects", "“All projects” would override these. Untick one or the other."
            )
        return self.cleaned_data


class CredentialAdmin(GovernedAdmin[Row]):
    list_display_links = None
    list_select_related = ["principal__person"]
    list_filter = [menu("state", "Any state", STATES)]

    def within_reach(self, request: HttpRequest) -> QuerySet[Row]:
        return self.visible_to(actor_of(request))

    def visible_to(self, actor: Actor) -> QuerySet[Row]:
        rows: QuerySet[Any] = self.model._default_manager.prefetch_related("projects")
        return rows if actor.administers else rows.filter(principal__person=actor.person_id)

    @admin.display
    def access(self, row: Credential) -> str:
        return "Read only" if row.read_only else "Read and write"

    @admin.display(description="projects")
    def reach(self, row: Credential) -> str:
        names = [cells.name_of(project) for project in row.projects.all()]
        return "All of its owner's" if row.all_projects else cells.joined(names, ", ")

    @admin.display(description="state")
    def status(self, row: Credential) -> str:
        return cells.badge(row.state)
