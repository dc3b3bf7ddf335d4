"""Several snapshots as one table, so that they rank as if they were one."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.search.columns import Floats, Mask, Rows
from memories.search.encoder import Vector
from memories.search.postings import read_matches
from memories.search.snapshot import NO_ROW, Snapshot
from memories.search.vectors import signs_of


class Scope:
    """Rows are numbered through the snapshots in turn. `scope["status"]` gives a whole column."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self.snapshots = [snapshot for snapshot in snapshots if snapshot.size]
        self._edges = [0, *accumulate(snapshot.size for snapshot in self.snapshots)]
        self.first_rows = self._edges[:-1]
        self.size = self._edges[-1]
        self.absent = sum(snapshot.absent for snapshot in self.snapshots)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return _joined([snapshot[column] for snapshot in self.snapshots])

    @property
    def mean_length(self) -> float:
        total = sum(snapshot.total_length for snapshot in self.snapshots)
        return max(1, total / max(1, self.size - self.absent))

    def at(self, rows: Rows) -> "Selection":
        """The rows must be in ascending order."""
        cuts = pairwise(rows.searchsorted(self._edges).tolist())
        parts = zip(self.snapshots, self.first_rows, cuts, strict=True)
        return Selection([(each, first, rows[a:b] - first) for each, first, (a, b) in parts])

    def id_at(self, row: int) -> str:
        place = bisect_right(self.first_rows, row) - 1
        return self.snapshots[place].id_at(row - self.first_rows[place])

    def rows_of(self, ids: Collection[str]) -> Rows:
        parts = zip(self.snapshots, self.first_rows, strict=True)
        return _joined([snapshot.rows_of(ids) + first for snapshot, first in parts])

    def holding(self, term: int) -> Mask:
        found = [snapshot.postings.find([term]) for snapshot in self.snapshots]
        mask = np.zeros(self.size, np.bool_)
        mask[read_matches(found, self.first_rows, [0]).rows] = True
        return mask

    def rough_cosines(self, vector: Vector) -> Floats:
        """For every row, from the signs alone: good to about 0.07. It is 0 without a vector."""
        signs = signs_of(vector[np.newaxis])[0]
        differences = np.empty(self.size, np.uint16)
        for snapshot, (start, end) in zip(self.snapshots, pairwise(self._edges), strict=True):
            snapshot.vectors.count_differences(signs, out=differences[start:end])
        # The share of differing signs is the angle over pi, and here a cosine is nearly linear.
        rough: Floats = differences.astype(np.float32)
        rough *= -np.pi / len(vector)
        rough += np.pi / 2
        if not all(snapshot.vectors.is_complete for snapshot in self.snapshots):
            rough *= _joined([each.vectors.scales.values for each in self.snapshots]) > 0
        return rough


class Selection:
    """Some rows of a scope. `selection["status"]` gives their part of a column."""

    def __init__(self, parts: list[tuple[Snapshot, int, Rows]]) -> None:
        self._parts = [part for part in parts if len(part[2])] or parts[:1]

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._take(lambda snapshot: snapshot[column])

    def vectors(self) -> Floats:
        """Of unit length, or all zeros for a row that has none."""
        vectors = self._take(lambda snapshot: snapshot.vectors.codes.values).astype(np.float32)
        vectors *= self._scales()[:, np.newaxis]
        return vectors

    def cosines(self, queries: Floats) -> Floats:
        """By query, then by row. NaN stands for a row without a vector."""
        codes = self._take(lambda snapshot: snapshot.vectors.codes.values).astype(np.float32)
        scales = self._scales()
        # Unlike `@`, this starts no BLAS threads, which would spin beside other requests.
        products = np.vecdot(codes, queries[:, np.newaxis])
        cosines: Floats = products * np.where(scales > 0, scales, np.float32("nan"))
        return cosines

    def neighbours(self) -> NDArray[np.intp]:
        """By row: the saves one and two before it, then one and two after it, or NO_ROW."""
        parts = []
        for snapshot, first, rows in self._parts:
            steps = []
            for links in (snapshot["previous"], snapshot["next"]):
                near = links[rows]
                steps += [near, np.where(near == NO_ROW, NO_ROW, links[near])]
            found = np.array(steps, np.intp).T
            parts.append(np.where(found == NO_ROW, NO_ROW, found + first))
        return _joined(parts)

    def _scales(self) -> Floats:
        return self._take(lambda snapshot: snapshot.vectors.scales.values)

    def _take(self, array_of: Callable[[Snapshot], NDArray[Any]]) -> NDArray[Any]:
        return _joined([array_of(each).take(rows, axis=0) for each, _, rows in self._parts])


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
