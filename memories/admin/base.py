"""Declares a kind of row once, for admin and the dashboard: reach, filters, search and operations.

It never writes a row itself. Every change is one of its operations.
"""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar, cast

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import label_for_field, lookup_field, model_ngettext
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.utils.crypto import salted_hmac
from django.utils.functional import cached_property
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst, smart_split

from memories import journal, limits
from memories.admin import cells
from memories.admin.dispatch import Dispatch, Site
from memories.admin.lists import BoundedPaginator, Filter, Listing
from memories.admin.operations import Operation, Takes, actor_of, anybody
from memories.errors import Forbidden, InvalidInput, NotFound
from memories.models import Change, Project

Row = TypeVar("Row", bound=Model)
HISTORY_SHOWN = 20


class GovernedAdmin(admin.ModelAdmin, Generic[Row]):  # type: ignore[type-arg]
    """`fields` are the facts beside a row's page, whose body is `admin/<app>/<model>.html`."""

    about = ""
    readers = staticmethod(anybody)
    project_field = "project"
    grows_large = False  # Then it needs an index on its ordering alone.
    journal_kinds: Sequence[str] = ()
    dashboard_list = ""
    dashboard_has_details = False

    list_per_page = 50
    list_max_show_all = 0
    ordering = ["-created_at", "-id"]
    sortable_by = ()
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    empty_value_display = "—"

    # Who sees what

    def get_queryset(self, request: HttpRequest) -> QuerySet[Row]:
        rows = self.within_reach(request).order_by(*self.get_ordering(request))
        related = self.list_select_related
        return rows.select_related(*related) if isinstance(related, list) else rows

    def within_reach(self, request: HttpRequest) -> QuerySet[Row]:
        rows: QuerySet[Row] = self.model._default_manager.all()
        if self.grows_large:
            return actor_of(request).listed(rows)
        return actor_of(request).visible(rows, self.project_field)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows any column, which would let a digest be guessed a letter at a time."""
        filters: Sequence[type[Filter]] = self.list_filter  # type: ignore[assignment]
        return any(lookup == each.parameter_name for each in filters)

    def has_view_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return self.readers(actor_of(request))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return "add" in self.allowed_operations(request, Takes.NO_ROW)

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False

    # Pages

    def get_urls(self) -> list[URLPattern]:
        view, prefix = self.admin_site.admin_view, f"{self.opts.app_label}_{self.opts.model_name}"
        return [
            path("", view(self.changelist_view), name=f"{prefix}_changelist"),
            path("add/", view(self.operation_view), {"name": "add"}, name=f"{prefix}_add"),
            path("do/<slug:name>/", view(self.operation_view), name=f"{prefix}_do"),
            path("<path:object_id>/change/", view(self.detail_view), name=f"{prefix}_change"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method == "POST":
            dispatch = self._dispatch(request, request.POST.get("action", ""))
            keys, runs = (
                request.POST.getlist(ACTION_CHECKBOX_NAME),
                not dispatch.operation.asks_first,
            )
            return dispatch.respond(request.POST, keys, request.get_full_path(), runs=runs)
        context = {
            "title": self.plural,
            "about": self.about,
            "counterpart": self.dashboard_list,
            "buttons": self.allowed_operations(request, Takes.NO_ROW),
            "bulk": self.allowed_operations(request, Takes.ANY_ROWS, Takes.SEVERAL_ROWS),
        }
        return super().changelist_view(request, context)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Row], search_term: str
    ) -> tuple[QuerySet[Row], bool]:
        if len(search_term) > limits.QUERY:
            raise InvalidInput(f"The search is longer than {limits.QUERY:,} characters.")
        text = search_term.strip()
        return self.search(request, queryset, text) if text else queryset, False

    def search(self, request: HttpRequest, rows: QuerySet[Row], text: str) -> QuerySet[Row]:
        if len(list(smart_split(text))) > limits.ADMIN_SEARCH_WORDS:
            raise InvalidInput(f"The search has more than {limits.ADMIN_SEARCH_WORDS} words.")
        return super().get_search_results(request, rows, text)[0]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[Listing]:
        return Listing

    def get_paginator(
        self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any
    ) -> Any:
        return BoundedPaginator(queryset, per_page, request.GET.get("p", ""))

    def detail_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        [row] = self.find(request, [object_id])
        operations = self.allowed_operations(request, Takes.ONE_ROW, Takes.ANY_ROWS)
        subject = str(row.pk)
        changes = Change.objects.filter(kind__in=self.journal_kinds, subject_id=subject)
        history = journal.visible_entries(actor_of(request)).filter(id__in=changes.values("entry"))
        context = {
            "title": self.heading(row),
            "row": row,
            "counterpart": self.counterpart_of(row),
            "buttons": {name: each for name, each in operations.items() if each.when(row)},
            "facts": [self._fact(name, row) for name in self.fields or ()],
            "subject": subject,
            "history": history.order_by("-created_at", "-id")[:HISTORY_SHOWN],
        }
        templates = [f"admin/{self.opts.app_label}/{self.opts.model_name}.html", "admin/row.html"]
        return self.page(request, templates, context | self.details(request, row))

    def details(self, request: HttpRequest, row: Row) -> dict[str, Any]:
        """More context for the row's own template."""
        return {}

    def heading(self, row: Row) -> str:
        return str(row)

    def counterpart_of(self, row: Row) -> str:
        list_url = self.dashboard_list
        return f"{list_url}/{row.pk}" if self.dashboard_has_details else list_url

    def page(self, request: HttpRequest, template: Any, context: dict[str, Any]) -> HttpResponse:
        return render(request, template, self._frame(request) | context)

    def _frame(self, request: HttpRequest) -> dict[str, Any]:
        return self.admin_site.each_context(request) | {"opts": self.opts, "pages": self}

    def find(self, request: HttpRequest, keys: Sequence[str]) -> list[Row]:
        """Those that exist, if any does. A row out of reach looks like a missing one."""
        if not self.has_view_permission(request):
            raise Forbidden("Only an administrator may see this.")
        try:
            rows = list(self.get_queryset(request).filter(pk__in=keys))
        except (ValueError, OverflowError, ValidationError):
            rows = []
        if keys and not rows:
            raise NotFound(f"There is no such {self.opts.verbose_name} within your reach.")
        return rows

    def _fact(self, name: Any, row: Row) -> tuple[str, Any]:
        field, _, value = lookup_field(name, row, self)
        if field is not None and field.choices:
            value = dict(field.flatchoices).get(value, value)
        return capfirst(str(label_for_field(name, self.model, self))), cells.plain(value)

    # Operations

    @cached_property
    def operations(self) -> dict[str, Operation]:
        members = (item for owner in reversed(type(self).__mro__) for item in vars(owner).items())
        return {name: method.operation for name, method in members if hasattr(method, "operation")}

    def allowed_operations(self, request: HttpRequest, *takes: Takes) -> dict[str, Operation]:
        actor = actor_of(request)
        return {
            name: operation
            for name, operation in self.operations.items()
            if operation.takes in takes and self.readers(actor) and operation.who(actor)
        }

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Django only draws their checkboxes. `changelist_view` carries them out."""
        bulk = self.allowed_operations(request, Takes.ANY_ROWS, Takes.SEVERAL_ROWS)
        return {name: (None, name, each.label) for name, each in bulk.items()}

    def operation_view(self, request: HttpRequest, name: str) -> HttpResponse:
        asked = request.POST if request.method == "POST" else request.GET
        dispatch, back = self._dispatch(request, name), local_address(asked.get("next", ""))
        return dispatch.respond(asked, asked.getlist("id"), back, runs=request.method == "POST")

    def _dispatch(self, request: HttpRequest, name: str) -> Dispatch:
        address = f"{self.list_url}do/{name}/"
        context = self._frame(request) | {"frame": "admin/base_site.html", "address": address}
        site = Site(context, cells.url_of, self.list_url, opens_results=True)
        return Dispatch(self, request, name, site)

    def state_of(self, row: Row) -> object:
        """What a person's decision rests on. If it has changed, the decision is not applied."""
        return None

    def seen(self, row: Row) -> str:
        shown = repr((row.pk, self.state_of(row)))
        return salted_hmac("rembric.seen", shown, algorithm="sha256").hexdigest()[:16]

    def preview(self, row: Row) -> str:
        """The text that a form shows under the row's heading."""
        return ""

    def project_of(self, row: Row) -> Project | None:
        found: Any = row
        for name in self.project_field.split("__"):
            found = getattr(found, name, None)
        return found if isinstance(found, Project) else None

    def named(self, row: Row) -> str:
        return f"“{self.heading(row)}”"

    @property
    def plural(self) -> str:
        return str(capfirst(self.opts.verbose_name_plural))

    @property
    def list_url(self) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def counted(self, number: int) -> str:
        return f"{number:,} {model_ngettext(self.opts, number)}"


def pages_of(model: type[Row]) -> GovernedAdmin[Row]:
    return cast(GovernedAdmin[Row], admin.site.get_model_admin(model))


def local_address(wanted: str) -> str:
    """It is empty unless it leads to a page of admin or the dashboard."""
    safe = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if safe and wanted.startswith(("/dashboard/", "/admin/")) else ""
