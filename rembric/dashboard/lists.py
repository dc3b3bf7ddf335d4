"""Filters and pages for lists. Nothing here counts a whole table, so its size does not matter."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar, cast

from django.contrib.admin import SimpleListFilter
from django.db.models import Count, Model, OuterRef, QuerySet, Subquery, prefetch_related_objects
from django.utils.functional import cached_property

from memories import limits
from memories.admin.base import pages_of
from memories.admin.lists import ProjectFilter, by_key_if_few
from memories.errors import InvalidInput
from memories.models import Project
from rembric.dashboard import aliases
from rembric.dashboard.handlers import Visit

PAGE_SIZE = 20
LAST_PAGE = 50_000

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Filter(NamedTuple):
    """A page's own menu in the filter bar, shaped like those of `memories.admin.lists`."""

    parameter_name: str
    title: str
    lookup_choices: Sequence[tuple[str, Any]]
    value: str


@dataclass
class Listing(Generic[Item]):
    """Reads a list's query string, and holds what `dashboard/list.html` shows."""

    request: Visit
    size: int = PAGE_SIZE
    filters: list[Filter | SimpleListFilter] = field(default_factory=list)
    rows: list[Item] = field(default_factory=list)
    has_next: bool = False

    @property
    def text(self) -> str:
        text = self.request.GET.get("q", "").strip()
        if len(text) > limits.QUERY:
            raise InvalidInput(f"The search is longer than {limits.QUERY:,} characters.")
        return text

    @cached_property
    def number(self) -> int:
        return self.whole_number("page")

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def is_narrowed(self) -> bool:
        return any(value for name, value in self.request.GET.items() if name != "page")

    def whole_number(self, name: str) -> int:
        try:
            return min(max(1, int(self.request.GET.get(name, 1))), LAST_PAGE)
        except ValueError:
            return 1

    def of(self, model: type[Row]) -> QuerySet[Row]:
        """The rows within reach, under the filters and the search that their admin declares."""
        request, pages = self.request, pages_of(model)
        request.GET = aliases.filters(model, request.GET)  # type: ignore[assignment]
        rows = everything = pages.get_queryset(request)
        for kind in cast(Sequence[type[SimpleListFilter]], pages.list_filter):
            chosen = kind(request, dict(request.GET.lists()), model, pages)
            self.filters.append(chosen)
            rows = cast(QuerySet[Row], chosen.queryset(request, rows))
        rows, _ = pages.get_search_results(request, rows, self.text)
        return cast(QuerySet[Row], by_key_if_few(rows, everything))

    def choice(self, name: str, label: str, choices: Iterable[tuple[str, Any]]) -> str:
        """Adds a menu, and returns its value. One that it does not offer counts as none."""
        choices = list(choices)
        value = self.request.GET.get(name, "")
        value = value if value in dict(choices) else ""
        self.filters.append(Filter(name, label, choices, value))
        return value

    def link_filter(self, name: str, label: str) -> str:
        """A filter that a link sets. It shows as a menu only while it is set."""
        value = self.request.GET.get(name, "")
        return value and self.choice(name, label, [(value, f"{name}: {value}")])

    def projects(self) -> list[Project]:
        """Adds the project menu. A slug that is unknown or out of reach matches nothing."""
        chosen = ProjectFilter(
            self.request, dict(self.request.GET.lists()), Project, pages_of(Project)
        )
        self.filters.append(chosen)
        return [
            project for slug, project in chosen.reach.items() if chosen.value() in (None, "", slug)
        ]

    def paginate(self, *parts: "QuerySet[Any, Item] | Sequence[Item]") -> None:
        """Pages through the parts, one after another. Past the end, it shows the last page."""
        rows: list[Item] = []
        passed = 0
        for part in parts:
            start = max(0, self.offset - passed)
            found = list(part[start : start + self.size + 1 - len(rows)])
            rows += found
            # A part that ends before this page is short enough to count.
            passed += start + len(found) if found or not start else _length(part)
        if not rows and self.number > 1:
            self.number = max(1, math.ceil(passed / self.size))
            self.paginate(*parts)
        else:
            self.fill(rows)

    def fill(self, rows: Iterable[Item]) -> None:
        """Takes the rows from `offset` on. One more than a page means that another follows."""
        rows = list(rows)
        self.rows, self.has_next = rows[: self.size], len(rows) > self.size

    def prefetch(self, *relations: str) -> None:
        """Unlike a join, this costs nothing for the rows that a sort reads and drops."""
        rows: list[Any] = self.rows
        prefetch_related_objects(rows, *relations)


def _length(rows: "QuerySet[Any, Any] | Sequence[Any]") -> int:
    return len(rows) if isinstance(rows, Sequence) else rows.count()


class Tally(NamedTuple):
    """A count that may have stopped early."""

    number: int
    more: bool = False

    def __str__(self) -> str:
        return f"{self.number:,}{'+' if self.more else ''}"

    def __bool__(self) -> bool:
        return self.number > 0


def tally(*row_sets: QuerySet[Any], most: int = 999) -> Tally:
    number = sum(rows.order_by().values("pk")[: most + 1].count() for rows in row_sets)
    return Tally(min(number, most), more=number > most)


def count_each(rows: QuerySet[Any], field: str) -> Subquery:
    """An annotation: how many of the rows point at this one. It is null for none."""
    own = rows.filter(**{field: OuterRef("pk")}).order_by().values(field)
    return Subquery(own.annotate(number=Count("*")).values("number"))
