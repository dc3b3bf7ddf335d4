"""Filters and pages for lists. Nothing here counts a whole table, so its size does not matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Count, OuterRef, QuerySet, Subquery, prefetch_related_objects

from memories import limits
from memories.errors import InvalidInput
from memories.models import Project
from rembric.dashboard.doors import Visit

PAGE_SIZE = 20
LAST_PAGE = 50_000

Item = TypeVar("Item")


class Filter(NamedTuple):
    """A menu in the filter bar. Its empty value shows `label`."""

    name: str
    label: str
    choices: Sequence[tuple[str, Any]]
    value: str


@dataclass
class Listing(Generic[Item]):
    """Reads a list's query string, and holds what `dashboard/list.html` shows."""

    request: Visit
    size: int = PAGE_SIZE
    filters: list[Filter] = field(default_factory=list)
    rows: list[Item] = field(default_factory=list)
    has_next: bool = False

    @property
    def text(self) -> str:
        text = self.request.GET.get("q", "").strip()
        if len(text) > limits.QUERY:
            raise InvalidInput(f"The search is longer than {limits.QUERY:,} characters.")
        return text

    @property
    def number(self) -> int:
        return self.whole_number("page")

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def is_narrowed(self) -> bool:
        return any(self.request.GET.values())

    def whole_number(self, name: str) -> int:
        try:
            return min(max(1, int(self.request.GET.get(name, 1))), LAST_PAGE)
        except ValueError:
            return 1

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
        reach = list(self.request.actor.projects())
        slug = self.request.GET.get("project", "")
        choices = {each.slug: "Private" if each.owner_id else each.slug for each in reach}
        if slug:
            choices.setdefault(slug, slug)
        self.choice("project", "All projects", choices.items())
        return [project for project in reach if slug in ("", project.slug)]

    def paginate(self, rows: "QuerySet[Any, Item] | Sequence[Item]") -> None:
        self.fill(rows[self.offset : self.offset + self.size + 1])

    def fill(self, rows: Iterable[Item]) -> None:
        """Takes the rows from `offset` on. One more than a page means that another follows."""
        rows = list(rows)
        self.rows, self.has_next = rows[: self.size], len(rows) > self.size

    def prefetch(self, *relations: str) -> None:
        """Unlike a join, this costs nothing for the rows that a sort reads and drops."""
        rows: list[Any] = self.rows
        prefetch_related_objects(rows, *relations)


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
