"""One corpus's index at one revision. It never changes, so threads share it without a lock."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from memories.search.columns import Column, Rows
from memories.search.corpus import WHOLE, Record
from memories.search.postings import Postings
from memories.search.vectors import Vectors

NO_ROW = -1
NO_SESSION = 0

_COLUMN_TYPES = {
    "id": "S26",
    "id_hash": "i8",
    "part": "i8",
    "session": "i8",
    "created": "f8",
    "occurred": "f8",
    "length": "f4",
    "present": "?",
    "previous": "i4",
    "next": "i4",
}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`snapshot["length"]` gives a column, by row. A deleted text's rows are no longer present."""

    epoch: str
    model: str
    vectors: Vectors
    traits: tuple[str, ...]
    columns: dict[str, Column]
    revision: int = -1
    postings: Postings = field(default_factory=Postings)
    total_length: int = 0
    absent: int = 0

    @classmethod
    def empty(
        cls, traits: Mapping[str, str], epoch: str = "", model: str = "", dimensions: int = 0
    ) -> "Snapshot":
        columns = {name: Column.empty(dtype) for name, dtype in {**_COLUMN_TYPES, **traits}.items()}
        return cls(epoch, model, Vectors.empty(dimensions), tuple(traits), columns)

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

    def rows_of(self, ids: Collection[str]) -> Rows:
        rows = where_among(self["id_hash"], [hash(id) for id in ids])
        return rows[np.flatnonzero(self["present"][rows])]

    def without(self, ids: Collection[str], parts: Collection[int]) -> "Snapshot":
        """Takes out these texts, and these passages of them. With no passage named, all of each."""
        rows = self.rows_of(ids)
        if parts:
            rows = rows[np.isin(self["part"][rows], list(parts))]
        return replace(
            self,
            columns=self.columns | {"present": self.columns["present"].changed(rows, False)},
            total_length=self.total_length - int(self["length"][rows].sum(dtype=np.float64)),
            absent=self.absent + len(rows),
        )

    def updated(self, records: Sequence[Record]) -> "Snapshot":
        rows = self.rows_of({record.id for record in records})
        keys = zip(self["id_hash"][rows].tolist(), self["part"][rows].tolist(), strict=True)
        known = dict(zip(keys, rows.tolist(), strict=True))
        places = [known.get((hash(record.id), record.part)) for record in records]
        changed = {at: each for at, each in zip(places, records, strict=True) if at is not None}
        added = [each for at, each in zip(places, records, strict=True) if at is None]
        snapshot = self
        if changed:
            snapshot = snapshot._changed(np.array(list(changed)), list(changed.values()))
        return snapshot._extended(added) if added else snapshot

    def _changed(self, rows: Rows, records: Sequence[Record]) -> "Snapshot":
        state = {
            name: self.columns[name].changed(rows, values)
            for name, values in self._state_of(records).items()
        }
        vectors = self.vectors.filled(rows, [record.vector for record in records])
        return replace(self, columns=self.columns | state, vectors=vectors)

    def _extended(self, records: Sequence[Record]) -> "Snapshot":
        added = _facts_of(records) | self._state_of(records)
        columns = {name: column.extended(added[name]) for name, column in self.columns.items()}
        if (whole := added["part"] == WHOLE).any():
            sessions = set(added["session"][whole].tolist())
            columns |= _links(columns, sessions, added["created"][whole].min())
        return replace(
            self,
            columns=columns,
            postings=self.postings.extended(self.size, [record.terms for record in records]),
            vectors=self.vectors.extended([record.vector for record in records]),
            total_length=self.total_length + int(added["length"].sum()),
        )

    def _state_of(self, records: Sequence[Record]) -> dict[str, NDArray[Any]]:
        """What can change once a row is there."""
        table = np.array([(record.occurred, *record.traits) for record in records], np.float64)
        names = ("occurred", *self.traits)
        return {name: table[:, at].astype(self[name].dtype) for at, name in enumerate(names)}


def _facts_of(records: Sequence[Record]) -> dict[str, NDArray[Any]]:
    facts: dict[str, list[Any]] = {
        "id": [record.id.encode() for record in records],
        "id_hash": [hash(record.id) for record in records],
        "part": [record.part for record in records],
        "session": [hash(each.session_id) if each.session_id else NO_SESSION for each in records],
        "created": [record.created for record in records],
        "length": [record.length for record in records],
        "present": [True] * len(records),
        "previous": [NO_ROW] * len(records),
        "next": [NO_ROW] * len(records),
    }
    return {name: np.array(values) for name, values in facts.items()}


def _links(columns: dict[str, Column], sessions: set[int], since: float) -> dict[str, Column]:
    """Chains the whole texts of these sessions in the order of their saves, from that time on."""
    session, created, ids = (columns[name].values for name in ("session", "created", "id"))
    unsettled = created >= since
    just_before = columns["previous"].values[unsettled]
    unsettled[just_before[just_before != NO_ROW]] = True
    rows = np.flatnonzero(unsettled | (columns["next"].values == NO_ROW))
    rows = rows[where_among(session[rows], list(sessions))]
    rows = rows[columns["part"].values[rows] == WHOLE]
    rows = rows[np.lexsort((ids[rows], created[rows], session[rows]))]
    linked = session[rows[1:]] == session[rows[:-1]]
    return {
        "previous": columns["previous"].changed(rows[1:][linked], rows[:-1][linked]),
        "next": columns["next"].changed(rows[:-1][linked], rows[1:][linked]),
    }


def where_among(values: NDArray[np.int64], wanted: list[int]) -> Rows:
    if len(wanted) == 1:
        return np.flatnonzero(values == wanted[0])
    if len(wanted) <= 8:
        return np.flatnonzero(np.isin(values, wanted))
    # `isin` would sort all the values. Their low bits rule out nearly all of them first.
    low_bits = np.zeros(1 << 18, np.bool_)
    low_bits[np.array(wanted) & 0x3FFFF] = True
    rows = np.flatnonzero(low_bits[values & 0x3FFFF])
    return rows[np.isin(values[rows], wanted)]
