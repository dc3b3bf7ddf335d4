from functools import wraps
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.admin.exceptions import DisallowedModelAdminLookup, DisallowedModelAdminToField
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import include, path, reverse
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.debug import sensitive_post_parameters

from memories import journal
from memories.admin.base import pages_of
from memories.admin.subjects import name_subjects
from memories.errors import Forbidden, InvalidInput
from memories.models import Memory, Proposal, Relation
from memories.repositories.bindings import visible_pending
from rembric.dashboard.handlers import Visit, signed_in
from rembric.dashboard.lists import tally
from rembric.dashboard.navigation import Link
from rembric_client import __version__

# Each page's model and icon. One that is registered but not named here is reached by links.
SECTIONS = {
    "Curate": {
        "memories.Memory": "memory",
        "memories.Proposal": "inbox",
        "memories.Relation": "judgment",
        "sessions_app.Session": "session",
        "memories.Prompt": "prompt",
        "sessions_app.Pin": "lesson",
        "sessions_app.Handoff": "leave",
        "memories.JournalEntry": "sweep",
    },
    "Organise": {
        "memories.Project": "project",
        "memories.RepositoryBinding": "entity",
        "memories.PendingRepository": "turn",
        "rembric.Import": "database",
    },
    "Access": {
        "oauth.Person": "person",
        "oauth.Invitation": "inbox",
        "oauth.Token": "token",
        "oauth.Grant": "check",
        "oauth2_provider.Application": "connect",
    },
}


class Site(admin.AdminSite):
    """Open to every signed-in person. Each page limits itself by their role and projects."""

    site_header = site_title = "Rembric admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def wrapper(request: Visit, **arguments: Any) -> Any:
            try:
                return view(request, **arguments)
            except PermissionDenied:
                raise Forbidden("Your role does not allow this.") from None
            except (DisallowedModelAdminLookup, DisallowedModelAdminToField):
                raise InvalidInput("This list has no such filter.") from None

        return sensitive_post_parameters()(csrf_protect(signed_in(wrapper)))

    def get_urls(self) -> list[Any]:
        view = self.admin_view
        return [
            path("", view(self.index), name="index"),
            path("login/", self.login, name="login"),
            path("logout/", lambda request: redirect("logout"), name="logout"),
            path("autocomplete/", view(self.autocomplete_view), name="autocomplete"),
            *(
                path(f"{model._meta.app_label}/{model._meta.model_name}/", include(pages.urls))
                for model, pages in self._registry.items()
            ),
        ]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        home = reverse("admin:index")
        sections = {"": [Link("Admin", home, "admin", request.path == home)]}
        for heading, icons in SECTIONS.items():
            entries = ((pages_of(apps.get_model(name)), icon) for name, icon in icons.items())
            sections[heading] = [
                Link(pages.plural, pages.list_url, icon, request.path.startswith(pages.list_url))
                for pages, icon in entries
                if pages.has_view_permission(request)
            ]
        return {"sections": sections, "version": __version__, "in_admin": True}

    def index(self, request: Visit, extra_context: Any = None) -> HttpResponse:  # type: ignore[override]
        actor = request.actor
        entries = journal.visible_entries(actor).select_related("project")
        history = list(entries.exclude(action="sign_in").order_by("-created_at", "-id")[:12])
        name_subjects(request, history)
        context = {
            "title": "Admin",
            "proposals": tally(actor.visible(Proposal.objects.pending()), most=99),
            "judgments": tally(actor.visible(Relation.objects.awaiting_verdict()), most=99),
            "reviews": tally(actor.visible(Memory.objects.needing_review()), most=99),
            "repositories": tally(visible_pending(actor).waiting()),
            "history": history,
        }
        return render(request, "admin/index.html", self.each_context(request) | context)
