"""Filters and paging for the lists of both sites. Nothing here reads a whole table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import Case, Q, When
from django.http import HttpRequest
from django.utils.functional import cached_property

from memories.admin import cells
from memories.admin.operations import actor_of
from memories.errors import InvalidInput
from memories.models import Project

Rows = Any  # A model's own kind of query set.
Narrowing = Q | Callable[[Rows], Rows]

COUNTED_AHEAD = 1_000
LAST_PAGE = 20_000
MOST_HITS = 200
SCANNED_FOR_A_WORD = 4_000
SCANNED_FOR_WORDS = 1_000
# Naming every project lets the database use the indexes that begin with one.
ANYWHERE = Q(project__in=Project.objects.all())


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
        self.queryset = by_key_if_few(self.queryset, self.root_queryset)
        paginator = self.model_admin.get_paginator(request, self.queryset, self.list_per_page)
        # An action may have emptied the last page.
        self.page_num = min(max(1, self.page_num), paginator.num_pages)
        super().get_results(request)


def by_key_if_few(rows: Rows, everything: Rows) -> Rows:
    """For a rare state, the database would walk the whole table in order of time."""
    few = list(rows.order_by().values_list("pk", flat=True)[:COUNTED_AHEAD])
    if len(few) == COUNTED_AHEAD:
        return rows
    return everything.filter(pk__in=few).order_by(*rows.query.order_by)


class Filter(admin.SimpleListFilter):
    """A box to type in or, given `lookups`, a menu. Its title is shown while it is empty."""

    input_type = "text"
    only_when_set = False  # For one that a link sets.

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return ()

    def has_output(self) -> bool:
        return True


def box(
    name: str, label: str, narrow: Callable[[Rows, str], Rows], *, linked: bool = False
) -> type[Filter]:
    class Box(Filter):
        parameter_name, title, only_when_set = name, label, linked

        def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
            value = (self.value() or "").strip()
            return narrow(queryset, value) if value else queryset

    return Box


def days(field: str) -> list[type[Filter]]:
    """The first and the last day, in UTC."""

    def edge(name: str, lookup: str, moment: time) -> type[Filter]:
        def narrow(rows: Rows, value: str) -> Rows:
            try:
                day = date.fromisoformat(value)
            except ValueError:
                raise InvalidInput(f"{name}: write a date such as 2026-01-31.") from None
            return rows.filter(**{f"{field}__{lookup}": datetime.combine(day, moment, UTC)})

        made = box(name, name.capitalize(), narrow)
        made.input_type = "date"
        return made

    return [edge("from", "gte", time.min), edge("until", "lte", time.max)]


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
        names = {slug: cells.name_of(project) for slug, project in self.reach.items()}
        if slug := self.value():
            names.setdefault(slug, slug)
        return names.items()

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        if not (slug := self.value()):
            return queryset
        return queryset.filter(project=self.reach[slug]) if slug in self.reach else queryset.none()


def ranked_then_containing(rows: Rows, ranked: Sequence[str], text: str) -> Rows:
    """Ranking knows only whole words. After its hits come the rows that hold the letters typed."""
    # Of several words, ranking has found those that are whole.
    scanned = SCANNED_FOR_WORDS if " " in text else SCANNED_FOR_A_WORD
    recent = rows.model.objects.filter(id__in=rows.values("id")[:scanned]).newest_first()
    containing = recent.filter(Q(title__icontains=text) | Q(content__icontains=text))
    ids = dict.fromkeys([*ranked, *containing.values_list("id", flat=True)[:MOST_HITS]])
    if not ids:
        return rows.none()
    return rows.filter(pk__in=ids).order_by(
        Case(*(When(pk=id, then=n) for n, id in enumerate(ids)))
    )
