"""Filters and paging for admin's lists. Nothing here reads a whole table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import Case, Q, When
from django.http import HttpRequest
from django.utils.functional import cached_property

from memories.admin import cells
from memories.admin.operations import actor_of

Rows = Any  # A model's own kind of query set.
Narrowing = Q | Callable[[Rows], Rows]

COUNTED_AHEAD = 1_000
LAST_PAGE = 20_000


class BoundedPaginator(Paginator):  # type: ignore[type-arg]
    """Counts only a little way past the page that is asked for."""

    def __init__(self, rows: Rows, per_page: int, page: str) -> None:
        super().__init__(rows, per_page)
        number = min(int(page[:9]), LAST_PAGE) if page.isdecimal() else 1
        self.rows, self.bound = rows, (number - 1) * per_page + COUNTED_AHEAD

    @cached_property
    def count(self) -> int:
        return int(self.rows.order_by().values("pk")[: self.bound].count())

    @property
    def stopped_early(self) -> bool:
        return self.count == self.bound


class Listing(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        # For a rare state, the database would walk the whole table in order of time.
        few = list(self.queryset.order_by().values_list("pk", flat=True)[:COUNTED_AHEAD])
        if len(few) < COUNTED_AHEAD:
            self.queryset = self.root_queryset.filter(pk__in=few).order_by(
                *self.queryset.query.order_by
            )
        super().get_results(request)


class Filter(admin.SimpleListFilter):
    """A box to type in or, given `lookups`, a menu. Its title is shown while it is empty."""

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return ()

    def has_output(self) -> bool:
        return True


def box(name: str, label: str, narrow: Callable[[Rows, str], Rows]) -> type[Filter]:
    class Box(Filter):
        parameter_name, title = name, label

        def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
            value = (self.value() or "").strip()
            return narrow(queryset, value) if value else queryset

    return Box


def menu(
    name: str,
    label: str,
    options: Mapping[str, tuple[str, Narrowing]],
    unset: Q = Q(),  # noqa: B008
) -> type[Filter]:
    """`options` gives each value its label and its effect. `unset` applies without a choice."""

    class Menu(Filter):
        parameter_name, title = name, label

        def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
            return [(value, words) for value, (words, _) in options.items()]

        def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
            _, narrow = options.get(self.value() or "", ("", unset))
            return queryset.filter(narrow) if isinstance(narrow, Q) else narrow(queryset)

    return Menu


def choices_of(field: str, choices: Iterable[tuple[str, Any]]) -> dict[str, tuple[str, Narrowing]]:
    return {value: (str(label), Q(**{field: value})) for value, label in choices}


class ProjectFilter(Filter):
    parameter_name, title = "project", "All projects"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        self.reach = {project.slug: project for project in actor_of(request).projects()}
        return [(slug, cells.name_of(project)) for slug, project in self.reach.items()]

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        if not (slug := self.value()):
            return queryset
        return queryset.filter(project=self.reach[slug]) if slug in self.reach else queryset.none()


def in_order(rows: Rows, ids: Sequence[str]) -> Rows:
    if not ids:
        return rows.none()
    return rows.filter(pk__in=ids).order_by(
        Case(*(When(pk=id, then=n) for n, id in enumerate(ids)))
    )
