from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memories import clock, limits
from memories.access import Actor
from memories.errors import Refusal
from memories.models import Project
from memories.transactions import writing
from oauth import tokens
from oauth.models import Token
from rembric.dashboard.doors import Done, Visit, action, chosen_verb, counted, selected, signed_in
from rembric.dashboard.listing import Listing

OPERATIONS = {"revoke": "Revoked", "delete": "Deleted"}


class TokenForm(forms.Form):
    name = forms.CharField(max_length=limits.NAME)
    access = forms.ChoiceField(choices=[("read", "Read only"), ("write", "Read and write")])
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[("", "Never"), *((str(n), f"In {n} days") for n in (7, 30, 90, 365))],
        coerce=int,
        required=False,
    )
    project = forms.ModelMultipleChoiceField(
        Project.objects.none(),
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    all_projects = forms.BooleanField(required=False)

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        fields["project"].queryset = actor.projects().live().shared()
        if not actor.writes:
            fields["access"].choices = fields["access"].choices[:1]


def visible_tokens(actor: Actor) -> QuerySet[Token]:
    rows = Token.objects.filter(deleted_at=None)
    return rows if actor.administers else rows.filter(principal__person=actor.person_id)


@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def token_list(request: Visit) -> HttpResponse:
    """A new secret is in the answer to the POST alone: never in a URL, a notice or a session."""
    form = TokenForm(request.actor, request.POST if request.method == "POST" else None)
    minted = _mint(request, form) if form.is_valid() else None
    listing = Listing[Token](request)
    rows = visible_tokens(request.actor).filter(name__icontains=listing.text)
    states = Token.states()
    if state := listing.choice("state", "Any state", [(name, name.title()) for name in states]):
        rows = rows.filter(states[state])
    listing.paginate(rows.select_related("principal__person").order_by("-created_at", "-id"))
    listing.prefetch("projects")
    context = {
        "listing": listing,
        "minted": minted,
        "form": TokenForm(request.actor, None) if minted else form,
        "reach": set(request.actor.projects()),
    }
    return render(request, "dashboard/tokens.html", context)


def _mint(request: Visit, form: TokenForm) -> tokens.Minted | None:
    wanted = form.cleaned_data
    try:
        return tokens.create_token(
            request.actor,
            request.user,
            wanted["name"],
            projects=None if wanted["all_projects"] else list(wanted["project"]),
            read_only=wanted["access"] == "read",
            expires_at=clock.now() + timedelta(days=wanted["days"]) if wanted["days"] else None,
        )
    except Refusal as refusal:
        form.add_error(None, refusal.message)
        return None


@action
def token_action(request: Visit) -> Done:
    verb = chosen_verb(request, OPERATIONS)
    chosen = selected(request, visible_tokens(request.actor))
    with writing():
        for token in chosen:
            if verb == "revoke":
                tokens.revoke_token(request.actor, token)
            else:
                tokens.delete_token(request.actor, token)
    return Done(f"{OPERATIONS[verb]} {counted(len(chosen), 'token')}.")
