"""The paging that batch reads share: by ids or by period, with errors beside the records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from django.db.models import Model, QuerySet
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from memories import clock, limits
from memories.errors import NotFound, Refusal
from rembric.mcp.arguments import Arguments, Ids, Moment, Offset

Record = TypeVar("Record", bound=Model)


class Selection(Arguments):
    ids: Ids | None = None
    start: Annotated[Moment | None, Field(alias="from")] = None
    end: Annotated[Moment | None, Field(alias="to")] = None
    limit: Annotated[int, Field(ge=1, le=limits.BATCH)] = limits.BATCH
    offset: Offset = 0

    @model_validator(mode="after")
    def _ids_or_period(self) -> Self:
        if (self.ids is None) == (self.start is None) or (self.ids and self.end):
            raise ValueError("send either ids, or from with an optional to")
        if self.start and self.start >= (self.end or clock.now()):
            raise ValueError("from must be earlier than to, which is now unless you send it")
        return self


class ItemError(TypedDict):
    id: str
    code: str
    message: str


class PageFields(TypedDict):
    errors: list[ItemError]
    total: int
    nextOffset: int | None


@dataclass(frozen=True)
class Selected(Generic[Record]):
    records: list[Record]
    fields: PageFields


def select(
    selection: Selection,
    noun: str,
    by_ids: Callable[[list[str]], Mapping[str, Record]],
    by_period: Callable[[datetime, datetime], QuerySet[Record]],
) -> Selected[Record]:
    window = slice(selection.offset, selection.offset + selection.limit)
    errors: list[ItemError] = []
    if selection.start is not None:
        # With no `to`, what was saved in this very millisecond belongs to the period.
        rows = by_period(selection.start, selection.end or clock.now() + clock.TICK)
        records, total = list(rows[window]), rows.count()
    else:
        ids = list(dict.fromkeys(selection.ids or ()))
        found = by_ids(ids[window])
        records, total = [found[key] for key in ids[window] if key in found], len(ids)
        message = f"There is no such {noun} in this project."
        errors = [
            {"id": key, "code": NotFound.code, "message": message}
            for key in ids[window]
            if key not in found
        ]
    reached = selection.offset + len(records) + len(errors)
    following = reached if selection.offset < reached < total else None
    return Selected(records, {"errors": errors, "total": total, "nextOffset": following})


def batch_failure(codes: list[str], payload: Mapping[str, Any]) -> Refusal:
    """For a batch in which every item failed. It carries the whole result."""
    code = NotFound.code if set(codes) == {NotFound.code} else "batch_failed"
    extras = {key: value for key, value in payload.items() if key != "ok"}
    return Refusal("Every item of the batch failed.", code=code, **extras)
