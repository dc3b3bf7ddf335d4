"""A `ModelAdmin` that never writes a row itself: every change is one of its operations."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Generic, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import label_for_field, lookup_field, model_ngettext
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import URLPattern, path, reverse
from django.utils.functional import cached_property
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst, smart_split

from memories import journal, limits
from memories.admin import cells
from memories.admin.listing import BoundedPaginator, Filter, Listing
from memories.admin.operations import Operation, Takes, actor_of, anybody
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound, Refusal
from memories.ids import new_id
from memories.models import Change
from memories.transactions import writing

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
        if len(request.GET.get("q", "")) > limits.QUERY:
            raise InvalidInput(f"The search is longer than {limits.QUERY:,} characters.")
        if ticked := request.POST.getlist(ACTION_CHECKBOX_NAME):
            self.find(request, ticked)  # Django would pass any key on to the database.
        context = {
            "title": self.plural,
            "about": self.about,
            "twin": self.dashboard_list,
            "buttons": self.allowed_operations(request, Takes.NO_ROW),
            "bulk": self.allowed_operations(request, Takes.ANY_ROWS, Takes.SEVERAL_ROWS),
        }
        return super().changelist_view(request, context)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Row], search_term: str
    ) -> tuple[QuerySet[Row], bool]:
        if len(list(smart_split(search_term))) > limits.ADMIN_SEARCH_WORDS:
            raise InvalidInput(f"The search has more than {limits.ADMIN_SEARCH_WORDS} words.")
        return super().get_search_results(request, queryset, search_term)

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
            "twin": self.twin_of(row),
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

    def twin_of(self, row: Row) -> str:
        list_url = self.dashboard_list
        return f"{list_url}/{row.pk}" if self.dashboard_has_details else list_url

    def page(self, request: HttpRequest, template: Any, context: dict[str, Any]) -> HttpResponse:
        frame = self.admin_site.each_context(request) | {"opts": self.opts, "pages": self}
        return render(request, template, frame | context)

    def find(self, request: HttpRequest, keys: Sequence[str]) -> list[Row]:
        """A row out of reach looks like a missing one."""
        if not self.has_view_permission(request):
            raise Forbidden("Only an administrator may see this.")
        try:
            rows = list(self.get_queryset(request).filter(pk__in=keys))
        except (ValueError, OverflowError, ValidationError):
            rows = []
        if len(rows) < len(set(keys)):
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
        members = (item for owner in type(self).__mro__ for item in vars(owner).items())
        return {name: method.operation for name, method in members if hasattr(method, "operation")}

    def allowed_operations(self, request: HttpRequest, *takes: Takes) -> dict[str, Operation]:
        actor = actor_of(request)
        return {
            name: operation
            for name, operation in self.operations.items()
            if operation.takes in takes and self.readers(actor) and operation.who(actor)
        }

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        bulk = self.allowed_operations(request, Takes.ANY_ROWS, Takes.SEVERAL_ROWS)
        return {name: (self._action(name), name, each.label) for name, each in bulk.items()}

    def _action(self, name: str) -> Callable[..., HttpResponse]:
        def action(_: Any, request: HttpRequest, rows: QuerySet[Row]) -> HttpResponse:
            chosen = list(rows[: limits.ADMIN_SELECTION + 1])
            runs = not self.operations[name].asks_first
            return self._operate(request, name, chosen, request.get_full_path(), runs=runs)

        return action

    def operation_view(self, request: HttpRequest, name: str) -> HttpResponse:
        if name not in self.operations:
            raise NotFound("There is no such operation.")
        if name not in self.allowed_operations(request, *Takes):
            raise Forbidden("Your role does not allow this.")
        asked = request.POST if request.method == "POST" else request.GET
        rows = self.find(request, asked.getlist("id"))
        back = asked.get("next", "")
        if not (back.isprintable() and url_has_allowed_host_and_scheme(back, allowed_hosts=None)):
            back = cells.url_of(rows[0]) if len(rows) == 1 else self.list_url
        return self._operate(request, name, rows, back, runs=request.method == "POST")

    @property
    def plural(self) -> str:
        return str(capfirst(self.opts.verbose_name_plural))

    @property
    def list_url(self) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def _operate(
        self, request: HttpRequest, name: str, chosen: list[Row], back: str, *, runs: bool
    ) -> HttpResponse:
        operation = self.operations[name]
        fewest, most = _ROWS_TAKEN[operation.takes]
        if not fewest <= len(chosen) <= most:
            wanted = most if fewest == most else f"from {fewest} to {most}"
            messages.error(request, f"{operation.label} takes {wanted} rows.")
            return HttpResponseRedirect(back)
        rows = [row for row in chosen if operation.when(row)]
        data = request.POST if runs else None
        form = operation.form(actor_of(request), rows or chosen, data) if operation.form else None
        try:
            if chosen and not rows:
                raise Conflict(f"“{operation.label}” does not apply to the present state.")
            if runs and (form is None or form.is_valid()):
                fields = form.cleaned_data if form else {}
                return self._run(request, name, rows, fields, back, len(chosen) - len(rows))
        except Refusal as refusal:
            if not (form and runs):
                messages.error(request, refusal.message)
                return HttpResponseRedirect(back)
            form.add_error(None, refusal.message)  # What was typed stays on the page.
        context = {
            "title": f"{operation.label} {self.counted(len(rows or chosen))}"
            if len(chosen) > 1
            else operation.label,
            "name": name,
            "operation": operation,
            "rows": [(row, self.heading(row)) for row in rows or chosen],
            "form": form,
            "back": back,
        }
        return self.page(request, "admin/operation.html", context)

    def _run(
        self,
        request: HttpRequest,
        name: str,
        rows: list[Row],
        fields: dict[str, Any],
        back: str,
        passed_over: int,
    ) -> HttpResponse:
        operation, actor, start = self.operations[name], actor_of(request), new_id()
        arguments = [] if operation.takes == Takes.NO_ROW else [rows]
        with writing() if operation.atomic else nullcontext():
            result = getattr(self, name)(request, *arguments, **fields)
        if isinstance(result, HttpResponse):
            return result
        if operation.done:
            # The person's agents may have written meanwhile, and Undo must leave that alone.
            own = {"person": actor.person_id, "actor_kind": actor.kind}
            made = journal.visible_entries(actor).filter(id__range=(start, new_id()), **own)
            undoable = [entry.id for entry in made if journal.can_undo(actor, entry)]
            message = operation.done.format(rows=self.counted(len(rows)))
            if passed_over:
                message += f" It did not apply to {passed_over} more."
            messages.success(request, message, extra_tags=" ".join(undoable))
        return HttpResponseRedirect(
            cells.url_of(result) if isinstance(result, Model) else result or back
        )

    def counted(self, number: int) -> str:
        return f"{number} {model_ngettext(self.opts, number)}"


_ROWS_TAKEN = {
    Takes.NO_ROW: (0, 0),
    Takes.ONE_ROW: (1, 1),
    Takes.ANY_ROWS: (1, limits.ADMIN_SELECTION),
    Takes.SEVERAL_ROWS: (2, limits.ADMIN_SELECTION),
}
