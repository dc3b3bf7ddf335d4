from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from memories import limits
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.memory_forms import MomentField
from memories.admin.operations import Operation, Page, Takes, actor_of, administrators
from memories.models import Project
from oauth import invitations
from oauth.admin.credentials import EXPIRES
from oauth.admin.people import RightsForm, link_page
from oauth.models import Invitation


class InvitationForm(RightsForm):
    label = forms.CharField(
        label="For", required=False, max_length=limits.NAME, help_text="Only a reminder for you."
    )
    expires_at = MomentField(label="Expires", required=False, help_text="In UTC. Unset, in 7 days.")

    field_order = ["label", "role"]


@admin.register(Invitation)
class InvitationAdmin(GovernedAdmin[Invitation]):
    about = "Links with which a person joins, or replaces a forgotten password. Each works once."
    readers = staticmethod(administrators)
    journal_kinds = ["invitation"]

    list_display = ["link", "rights", "status", EXPIRES]
    list_display_links = None
    search_fields = ["label"]
    fields = ["status", "rights", EXPIRES, "created_at"]

    def within_reach(self, request: HttpRequest) -> QuerySet[Invitation]:
        return Invitation.objects.prefetch_related("projects")

    @admin.display
    def link(self, row: Invitation) -> str:
        return cells.headline(row, row)

    @admin.display
    def rights(self, row: Invitation) -> str:
        if row.resets_id:
            return "Unchanged"
        if row.all_projects or row.role == "administrator":
            return f"{row.get_role_display()} of every project"
        slugs = ", ".join(project.slug for project in row.projects.all())
        return f"{row.get_role_display()} of {slugs or 'no project'}"

    @admin.display(description="state")
    def status(self, row: Invitation) -> str:
        return cells.badge(row.state)

    @Operation(
        "Invite a person",
        takes=Takes.NO_ROW,
        who=administrators,
        form=InvitationForm,
        tone="primary",
    )
    def add(
        self, request: HttpRequest, projects: QuerySet[Project], all_projects: bool, **rest: Any
    ) -> Page:
        reach = None if all_projects else list(projects)
        return link_page(request, invitations.invite(actor_of(request), projects=reach, **rest))

    @Operation("Revoke", "Revoked {rows}.", who=administrators, when=lambda r: r.state == "active")
    def revoke(self, request: HttpRequest, row: Invitation) -> None:
        invitations.revoke_invitation(actor_of(request), row)
