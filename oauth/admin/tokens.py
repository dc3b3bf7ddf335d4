from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import logout
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from memories import limits
from memories.access import Actor
from memories.admin import cells
from memories.admin.memory_forms import MomentField
from memories.admin.operations import Operation, OperationForm, Page, Takes, actor_of, anybody
from memories.models import Project
from oauth import tokens
from oauth.admin.credentials import EXPIRES, LAST_USED, OWNER, CredentialAdmin, ReachForm
from oauth.models import Person, Token
from oauth.sign_in import signed_in_person, used_admin_token


class MintForm(ReachForm):
    name = forms.CharField(max_length=limits.NAME, help_text="Shown on all that it writes.")
    owner = forms.ModelChoiceField(
        Person.objects.filter(is_active=True).order_by("username"),
        empty_label=None,
        required=False,
        help_text="The token never reaches more than this person may.",
    )
    access = forms.ChoiceField(widget=forms.RadioSelect)
    expires_at = MomentField(label="Expires", required=False, help_text="In UTC. Optional.")
    unattended = forms.BooleanField(
        required=False, help_text="For CI and scripts: no rule is learned from its prompts."
    )

    field_order = ["name", "owner", "access"]

    def prepare(self) -> None:
        super().prepare()
        access = self.fields["access"]
        assert isinstance(access, forms.ChoiceField)
        writing = [("write", "Read and write")] if self.actor.writes else []
        access.choices = [("read", "Read only"), *writing]
        self.initial["owner"] = self.actor.person_id
        if not self.actor.administers:
            del self.fields["owner"]

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data.get("projects") or self.cleaned_data.get("all_projects")
        if not (chosen or self.has_error("projects")):
            self.add_error("projects", "Choose some projects, or else all projects.")
        return super().clean()


@admin.register(Token)
class TokenAdmin(CredentialAdmin[Token]):
    about = "The secrets that agents call with. Each is shown once, and only its digest is kept."
    journal_kinds = ["token"]
    dashboard_list = "/dashboard/tokens"

    list_display = ["token", OWNER, "access", "reach", "status", LAST_USED]
    search_fields = ["name"]
    fields = ["status", OWNER, "access", "reach", "unattended", LAST_USED, EXPIRES, "created_at"]

    def visible_to(self, actor: Actor) -> QuerySet[Token]:
        return super().visible_to(actor).filter(deleted_at=None)

    def state_of(self, row: Token) -> object:
        return row.digest

    @admin.display
    def token(self, row: Token) -> str:
        return cells.headline(row, row.name, "The admin token" if row.is_admin_token else "")

    @Operation("Create token", takes=Takes.NO_ROW, who=anybody, form=MintForm, tone="primary")
    def add(
        self,
        request: HttpRequest,
        name: str,
        access: str,
        projects: QuerySet[Project],
        all_projects: bool,
        expires_at: datetime | None,
        unattended: bool,
        owner: Person | None = None,
    ) -> Page:
        minted = tokens.create_token(
            actor_of(request),
            owner or signed_in_person(request),
            name,
            projects=None if all_projects else list(projects),
            read_only=access == "read",
            expires_at=expires_at,
            unattended=unattended,
        )
        return _shown_once(minted)

    @Operation(
        "Rotate",
        help="The old secret stops working at once. The token keeps its rights and its sessions.",
        takes=Takes.ONE_ROW,
        who=anybody,
        # The admin token lives in the data folder too, so the command line rotates it.
        when=lambda token: token.state == "active" and not token.is_admin_token,
        form=OperationForm,
    )
    def rotate(self, request: HttpRequest, row: Token) -> Page:
        return _shown_once(tokens.rotate_token(actor_of(request), row))

    @Operation(
        "Revoke",
        "Revoked {rows}.",
        help="It stops working at once. Revoking the admin token also ends its sign-ins.",
        who=anybody,
        when=lambda token: token.revoked_at is None,
        form=OperationForm,
        tone="danger",
    )
    def revoke(self, request: HttpRequest, row: Token) -> HttpResponse | None:
        tokens.revoke_token(actor_of(request), row)
        if row.is_admin_token and used_admin_token(request):
            logout(request)
            return redirect("login")
        return None

    @Operation(
        "Delete", "Deleted {rows}.", who=anybody, when=lambda token: token.state == "revoked"
    )
    def delete(self, request: HttpRequest, row: Token) -> None:
        tokens.delete_token(actor_of(request), row)


def _shown_once(minted: tokens.Minted) -> Page:
    """In the answer to the POST, so that the secret is in no address, cookie or session."""
    return Page("admin/oauth/secret.html", {"title": minted.token.name, "secret": minted.secret})
