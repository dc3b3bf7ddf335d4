"""Which rows hold which terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memories.search.columns import Rows

_STORED = np.dtype([("term", "<u4"), ("count", "u1")])
_SMALLEST_RUN = 4096
_RUN_RATIO = 16

Keys = NDArray[np.uint64]


class Matches(NamedTuple):
    """The postings of several terms, one term after another, each in the order of its rows."""

    rows: Rows
    counts: NDArray[np.uint8]
    sizes: NDArray[np.intp]


@dataclass(frozen=True)
class Postings:
    """A few sorted runs of keys: 32 bits of term, 24 of row and 8 of count.

    New rows make a new run, which is merged into the one before once their sizes are near.
    """

    runs: tuple[Keys, ...] = ()

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self.runs)

    def extended(self, first_row: int, packed_terms: Sequence[bytes]) -> "Postings":
        stored = np.frombuffer(b"".join(packed_terms), _STORED)
        sizes = [len(terms) // _STORED.itemsize for terms in packed_terms]
        rows = np.arange(first_row, first_row + len(sizes), dtype=np.uint32)
        run = stored["term"].astype(np.uint64)
        run <<= np.uint64(32)
        run |= np.repeat(rows << np.uint32(8), sizes) | stored["count"]
        run.sort()
        runs = list(self.runs)
        while runs and len(runs[-1]) < max(_SMALLEST_RUN, _RUN_RATIO * len(run)):
            run = np.concatenate([runs.pop(), run])
            run.sort(kind="stable")  # It merges two sorted halves in one pass.
        return Postings((*runs, run))

    def find(self, terms: Sequence[int]) -> Matches:
        lowest = np.array(terms, dtype=np.uint64) << np.uint64(32)
        highest = lowest | np.uint64(0xFFFFFFFF)
        sizes = np.zeros(len(terms), np.intp)
        spans = []
        for run in self.runs:
            starts, ends = run.searchsorted(lowest), run.searchsorted(highest, "right")
            sizes += ends - starts
            spans.append([run[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)])
        pieces = [piece for of_term in zip(*spans, strict=True) for piece in of_term]
        keys = np.concatenate(pieces) if pieces else np.empty(0, np.uint64)
        counts = keys.astype(np.uint8)
        keys >>= np.uint64(8)
        keys &= np.uint64(0xFFFFFF)
        return Matches(keys.view(np.int64), counts, sizes)
