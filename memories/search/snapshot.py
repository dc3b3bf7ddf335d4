"""One project's index at one revision. It never changes, so threads share it without a lock."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from memories.models import Memory
from memories.search.columns import Column, Rows
from memories.search.postings import Postings
from memories.search.records import Record
from memories.search.vectors import Vectors

TYPE_CODES = {name: code for code, name in enumerate(Memory.Type.values)}
STATUS_CODES = {name: code for code, name in enumerate(Memory.Status.values)}
NO_ROW = -1
NO_SESSION = 0

_COLUMN_TYPES = {
    "id": "S26",
    "id_hash": "i8",
    "type": "u1",
    "session": "i8",
    "created": "f8",
    "occurred": "f8",
    "length": "f4",
    "status": "u1",
    "confirmations": "u4",
    "usefulness": "f4",
    "refuted": "?",
    "review_after": "f8",
    "previous": "i4",
    "next": "i4",
}


def _empty_columns() -> dict[str, Column]:
    return {name: Column.empty(dtype) for name, dtype in _COLUMN_TYPES.items()}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A memory keeps its row for good. `snapshot["status"]` gives a column, by row."""

    epoch: str
    model: str
    vectors: Vectors
    revision: int = -1
    postings: Postings = field(default_factory=Postings)
    columns: dict[str, Column] = field(default_factory=_empty_columns)
    total_length: int = 0

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column].values

    @property
    def size(self) -> int:
        return len(self["id"])

    @cached_property
    def nbytes(self) -> int:
        columns = sum(column.values.nbytes for column in self.columns.values())
        return columns + self.postings.nbytes + self.vectors.nbytes

    def id_at(self, row: int) -> str:
        return bytes(self["id"][row]).decode()

    def rows_of(self, ids: Collection[str]) -> dict[str, int]:
        rows = _where_among(self["id_hash"], [hash(id) for id in ids])
        return {self.id_at(row): row for row in rows.tolist()}

    def updated(self, records: Sequence[Record]) -> "Snapshot":
        known = self.rows_of([record.id for record in records])
        changed = [record for record in records if record.id in known]
        added = [record for record in records if record.id not in known]
        snapshot = self
        if changed:
            snapshot = snapshot._changed(np.array([known[each.id] for each in changed]), changed)
        return snapshot._extended(added) if added else snapshot

    def _changed(self, rows: Rows, records: Sequence[Record]) -> "Snapshot":
        state = {
            name: self.columns[name].changed(rows, values)
            for name, values in _state_of(records).items()
        }
        vectors = self.vectors.filled(rows, [record.vector for record in records])
        return replace(self, columns=self.columns | state, vectors=vectors)

    def _extended(self, records: Sequence[Record]) -> "Snapshot":
        added = _facts_of(records) | _state_of(records)
        columns = {
            name: column.extended(np.asarray(added[name])) for name, column in self.columns.items()
        }
        return replace(
            self,
            columns=columns | _links(columns, set(added["session"]), min(added["created"])),
            postings=self.postings.extended(self.size, [record.terms for record in records]),
            vectors=self.vectors.extended([record.vector for record in records]),
            total_length=self.total_length + sum(added["length"]),
        )


def _facts_of(records: Sequence[Record]) -> dict[str, list[Any]]:
    return {
        "id": [record.id.encode() for record in records],
        "id_hash": [hash(record.id) for record in records],
        "type": [TYPE_CODES[record.type] for record in records],
        "session": [hash(each.session_id) if each.session_id else NO_SESSION for each in records],
        "created": [record.created for record in records],
        "occurred": [record.occurred for record in records],
        "length": [record.length for record in records],
        "previous": [NO_ROW] * len(records),
        "next": [NO_ROW] * len(records),
    }


def _state_of(records: Sequence[Record]) -> dict[str, list[Any]]:
    return {
        "status": [STATUS_CODES[record.status] for record in records],
        "confirmations": [record.confirmations for record in records],
        "usefulness": [record.usefulness for record in records],
        "refuted": [record.refuted for record in records],
        "review_after": [record.review_after or np.inf for record in records],
    }


def _links(columns: dict[str, Column], sessions: set[int], since: float) -> dict[str, Column]:
    """Chains the memories of these sessions in the order of their saves, from that time on."""
    session, created, ids = (columns[name].values for name in ("session", "created", "id"))
    unsettled = created >= since
    just_before = columns["previous"].values[unsettled]
    unsettled[just_before[just_before != NO_ROW]] = True
    rows = np.flatnonzero(unsettled | (columns["next"].values == NO_ROW))
    rows = rows[_where_among(session[rows], list(sessions))]
    rows = rows[np.lexsort((ids[rows], created[rows], session[rows]))]
    linked = session[rows[1:]] == session[rows[:-1]]
    return {
        "previous": columns["previous"].changed(rows[1:][linked], rows[:-1][linked]),
        "next": columns["next"].changed(rows[:-1][linked], rows[1:][linked]),
    }


def _where_among(values: NDArray[np.int64], wanted: list[int]) -> Rows:
    if len(wanted) == 1:
        return np.flatnonzero(values == wanted[0])
    if len(wanted) <= 8:
        return np.flatnonzero(np.isin(values, wanted))
    # `isin` would sort all the values. Their low bits rule out nearly all of them first.
    low_bits = np.zeros(1 << 18, np.bool_)
    low_bits[np.array(wanted) & 0x3FFFF] = True
    rows = np.flatnonzero(low_bits[values & 0x3FFFF])
    return rows[np.isin(values[rows], wanted)]
