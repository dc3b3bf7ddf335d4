from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import logout
from django.db.models import Q, QuerySet
from django.forms.models import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from memories import limits
from memories.access import Role
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.lists import choices_of, menu
from memories.admin.operations import (
    Operation,
    OperationForm,
    Page,
    Takes,
    actor_of,
    administrators,
)
from memories.errors import Conflict
from memories.models import Project
from oauth import invitations, people
from oauth.admin.credentials import ReachForm
from oauth.models import Person, Token

ROLES = [
    (Role.VIEWER, "Viewer: reads, and mints read-only tokens."),
    (Role.CURATOR, "Curator: also changes memories, judgments, proposals and sessions."),
    (Role.ADMINISTRATOR, "Administrator: also projects, tokens, people and erasure, everywhere."),
]
STATES = {"active": ("Active", Q(is_active=True)), "inactive": ("Deactivated", Q(is_active=False))}
LAST_SIGN_IN = cells.column("last_login", "last sign-in")


class RightsForm(ReachForm):
    role = forms.ChoiceField(choices=ROLES, initial=Role.VIEWER, widget=forms.RadioSelect)
    can_create_projects = forms.BooleanField(required=False, label="May create projects")

    field_order = ["username", "password", "role"]

    def prepare(self) -> None:
        super().prepare()
        for person in self.rows:
            self.initial = model_to_dict(person, fields=self.fields)
            if person.all_projects or person.is_administrator:
                self.initial["projects"] = []

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("role") == Role.ADMINISTRATOR and self.cleaned_data.get(
            "projects"
        ):
            self.add_error("projects", "An administrator reaches every project. Untick these.")
        return super().clean()


class PasswordForm(OperationForm):
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="They can change it once they have signed in.",
    )


class NewPersonForm(RightsForm, PasswordForm):
    username = forms.CharField(max_length=limits.NAME)


@admin.register(Person)
class PersonAdmin(GovernedAdmin[Person]):
    about = "Who may sign in, in which role, and to which projects."
    readers = staticmethod(administrators)
    journal_kinds = ["person"]

    ordering = ["username"]
    list_display = ["person", "role", "reach", "state", LAST_SIGN_IN]
    list_display_links = None
    search_fields = ["username"]
    list_filter = [
        menu("role", "Any role", choices_of("role", Role.choices)),
        menu("state", "Any state", STATES),
    ]
    fields = ["state", "role", "reach", "can_create_projects", LAST_SIGN_IN, "created_at"]

    def within_reach(self, request: HttpRequest) -> QuerySet[Person]:
        return Person.objects.prefetch_related("projects")

    def details(self, request: HttpRequest, row: Person) -> dict[str, Any]:
        return {"tokens": Token.objects.filter(principal__person=row, deleted_at=None)[:50]}

    def state_of(self, row: Person) -> object:
        reach = sorted(project.id for project in row.projects.all())
        return row.role, row.all_projects, reach, row.can_create_projects

    @admin.display
    def person(self, row: Person) -> str:
        return cells.headline(row, row.username)

    @admin.display(description="projects")
    def reach(self, row: Person) -> str:
        if row.all_projects or row.is_administrator:
            return "All"
        return cells.joined((project.slug for project in row.projects.all()), ", ")

    @admin.display
    def state(self, row: Person) -> str:
        return cells.badge("active") if row.is_active else cells.badge("bad", "deactivated")

    @Operation(
        "Add a person",
        "Added {rows}.",
        takes=Takes.NO_ROW,
        form=NewPersonForm,
        tone="primary",
    )
    def add(
        self, request: HttpRequest, projects: QuerySet[Project], all_projects: bool, **rest: Any
    ) -> Person:
        reach = None if all_projects else list(projects)
        return people.create_person(actor_of(request), projects=reach, **rest)

    @Operation(
        "Change rights",
        "Saved the rights.",
        help="Their tokens and grants follow at once.",
        takes=Takes.ONE_ROW,
        form=RightsForm,
        tone="primary",
    )
    def rights(self, request: HttpRequest, row: Person, **rights: Any) -> None:
        people.change_person(actor_of(request), row, **rights)

    @Operation(
        "Reset password",
        "Set the password.",
        help="This ends their sign-ins.",
        takes=Takes.ONE_ROW,
        form=PasswordForm,
        atomic=False,
    )
    def password(self, request: HttpRequest, row: Person, password: str) -> None:
        _refuse_own(request, row)
        people.set_password(actor_of(request), row, password)

    @Operation(
        "Make a reset link",
        help="On it they choose a new password, which ends their sign-ins. It lasts for a day.",
        takes=Takes.ONE_ROW,
        when=lambda person: person.is_active,
        form=OperationForm,
    )
    def reset(self, request: HttpRequest, row: Person) -> Page:
        _refuse_own(request, row)
        return link_page(request, invitations.offer_reset(actor_of(request), row))

    @Operation(
        "Deactivate",
        "Deactivated {rows}.",
        help="This ends their tokens, grants and sign-ins at once, and for good.",
        when=lambda person: person.is_active,
        form=OperationForm,
        tone="danger",
    )
    def deactivate(self, request: HttpRequest, row: Person) -> HttpResponse | None:
        people.deactivate_person(actor_of(request), row)
        if row == request.user:
            logout(request)
            return redirect("login")
        return None

    @Operation("Reactivate", "Reactivated {rows}.", when=lambda person: not person.is_active)
    def reactivate(self, request: HttpRequest, row: Person) -> str:
        people.reactivate_person(actor_of(request), row)
        return people.ACCESS_STAYS_ENDED if row.principals.exists() else ""


def link_page(request: HttpRequest, link: invitations.Link) -> Page:
    context = {"invitation": link.invitation, "url": link.at(request.build_absolute_uri("/"))}
    context |= {"title": str(link.invitation), "is_public": bool(settings.PUBLIC_URL)}
    return Page("admin/oauth/link.html", context)


def _refuse_own(request: HttpRequest, person: Person) -> None:
    if person == request.user:
        # That page asks for the current one, so an unattended browser cannot take the account.
        raise Conflict("Change your own password at /dashboard/password.")
