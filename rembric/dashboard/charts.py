"""Daily counts, shaped for `parts/chart.html`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db import connection
from django.db.models import Model

from memories import clock
from memories.lib.sql import among, fetch_rows
from memories.models import Project

DAYS = 30


class Bar(NamedTuple):
    """`x`, `y` and `height` are in percent of the chart."""

    day: date
    number: int
    x: float
    y: float
    height: float


@dataclass(frozen=True)
class Chart:
    first_day: date
    counts: list[int]
    prior_total: int

    @property
    def total(self) -> int:
        return sum(self.counts)

    @property
    def peak(self) -> int:
        return max(self.counts)

    @property
    def change(self) -> str:
        """On the period before, or empty if that had nothing."""
        return f"{self.total / self.prior_total - 1:+.0%}" if self.prior_total else ""

    @property
    def bars(self) -> list[Bar]:
        heights = [max(1.5, 100 * count / (self.peak or 1)) for count in self.counts]
        return [
            Bar(self.first_day + timedelta(days=n), count, 100 * n / DAYS, 100 - height, height)
            for n, (count, height) in enumerate(zip(self.counts, heights, strict=True))
        ]


def daily_chart(model: type[Model], column: str, projects: Sequence[Project]) -> Chart:
    """The model needs an index that starts with its project and this column. Days are UTC."""
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight - timedelta(days=DAYS - 1)
    edges = [start + timedelta(days=n) for n in (-DAYS, *range(DAYS + 1))]
    prior, *counts = _count_between(model, column, projects, edges)
    return Chart(start.date(), counts, prior)


def _count_between(
    model: type[Model], column: str, projects: Sequence[Project], edges: list[datetime]
) -> list[int]:
    # Counting each range of the index is many times faster than grouping the rows by day.
    spans = list(pairwise(map(connection.ops.adapt_datetimefield_value, edges)))
    ids = [project.id for project in projects]
    sql = f"""
        WITH spans (opens, closes) AS (VALUES {", ".join(["(%s, %s)"] * len(spans))})
        SELECT (
            SELECT COUNT(*) FROM {model._meta.db_table}
            WHERE {among("project_id", ids)} AND {column} >= opens AND {column} < closes
        ) FROM spans ORDER BY opens
    """
    rows = fetch_rows(sql, [*(edge for span in spans for edge in span), *ids])
    return [count for (count,) in rows]
