"""The tables that hold people's or agents' text: reading through them, and scrubbing their rows."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.apps import apps
from django.db import models
from django.dispatch import Signal

from memories.governance import quotes
from memories.models import Project, Proposal
from memories.policy import policy_of
from memories.transactions import writing_to_all

Table = type[models.Model]

ROWS_READ, ROWS_WRITTEN = 100, 50
# A writer in another process looks for SQLite's lock every 0.1 s, and must find it free.
_STRETCH_SECONDS, _PAUSE_SECONDS = 0.4, 0.11
# On PostgreSQL, rows can commit in another order than that of their numbers.
_NUMBERS_IN_FLIGHT = 1_000

scrubbed = Signal()  # row: this transaction has taken a quote out of it.


class Holder(NamedTuple):
    fields: Sequence[str]
    project: str | None
    whole: bool


class Hit(NamedTuple):
    pk: Any
    project_id: str | None


HOLDERS: dict[Table, Holder] = {
    model: Holder(policy.text.split(), policy.project, policy.whole)
    for model in apps.get_models()
    if (policy := policy_of(model)) and policy.text
}


def holds_text(
    model: Table, *fields: str, project: str | None = "project", whole: bool = False
) -> None:
    """Stands in for a `Policy` on a model of another package."""
    HOLDERS[model] = Holder(fields, project, whole)


def tables(*, whole: bool) -> list[Table]:
    return [model for model, holder in HOLDERS.items() if holder.whole == whole]


def hits(
    model: Table,
    phrases: Sequence[quotes.Phrase],
    project_ids: Collection[str] | None = None,
    after: int | None = None,
) -> Iterator[Hit]:
    """The rows that quote a phrase. It takes no lock, and holds few rows at a time.

    No database can fold text as `quotes` does, so every row is read.
    """
    holder = HOLDERS[model]
    rows = model._base_manager.order_by() if phrases else model._base_manager.none()
    if project_ids is not None and holder.project is not None:
        rows = rows.filter(**{f"{holder.project}__in": project_ids})
    if after is not None:
        rows = rows.filter(pk__gt=after)
    project = holder.project or models.Value(None, models.CharField())
    columns = rows.values_list("pk", project, *holder.fields)
    for pk, project_id, *values in columns.iterator(ROWS_READ):
        if quotes.holds(values, phrases):
            yield Hit(pk, project_id)


def last_numbers() -> dict[Table, int]:
    """Of the large tables, whose rows are numbered: where the rows that come from now on begin."""
    return {
        model: (model._base_manager.aggregate(n=models.Max("pk"))["n"] or 0) - _NUMBERS_IN_FLIGHT
        for model in HOLDERS
        if isinstance(model._meta.pk, models.AutoField)
    }


def scrub(
    phrases: Sequence[quotes.Phrase],
    project_ids: Collection[str] | None,
    after: Mapping[Table, int] | None = None,
    spared: Collection[tuple[Table, Any]] = (),
) -> int:
    """Marks the quotes, in short transactions. Returns how many rows held one."""
    count, rested = 0, time.monotonic()
    for model in tables(whole=False):
        found = hits(model, phrases, project_ids, (after or {}).get(model))
        waiting = [hit for hit in found if (model, hit.pk) not in spared]
        for start in range(0, len(waiting), ROWS_WRITTEN):
            count += _scrub_rows(model, waiting[start : start + ROWS_WRITTEN], phrases)
            if time.monotonic() - rested > _STRETCH_SECONDS:
                time.sleep(_PAUSE_SECONDS)
                rested = time.monotonic()
    return count


def _scrub_rows(model: Table, batch: list[Hit], phrases: Sequence[quotes.Phrase]) -> int:
    count = 0
    with writing_to_all(Project.objects.filter(id__in={hit.project_id for hit in batch})):
        for row in model._base_manager.filter(pk__in=[hit.pk for hit in batch]):
            if changed := dict(_scrubbed_fields(row, phrases)):
                if model is Proposal:
                    changed["digest"] = ""
                model._base_manager.filter(pk=row.pk).update(**changed)
                scrubbed.send(model, row=row)
                count += 1
    return count


def _scrubbed_fields(
    row: models.Model, phrases: Sequence[quotes.Phrase]
) -> Iterator[tuple[str, Any]]:
    for name in HOLDERS[type(row)].fields:
        if (value := quotes.without(getattr(row, name), phrases)) != getattr(row, name):
            field = row._meta.get_field(name)
            # The mark can be longer than what it stands for.
            yield name, value[: field.max_length] if isinstance(field, models.CharField) else value
