"""Which rows hold which terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import sub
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
    sizes: list[int]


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

    def find(self, terms: Sequence[int]) -> "Found":
        bounds = np.array([key for term in terms for key in _key_range(term)], np.uint64)
        return Found([(run, run.searchsorted(bounds).tolist()) for run in self.runs])


def _key_range(term: int) -> tuple[int, int]:
    return term << 32, term << 32 | 0xFFFFFFFF


class Found(NamedTuple):
    """Where some terms' postings lie. Counting them is cheap; reading them is not."""

    spans: list[tuple[Keys, list[int]]]  # Each run, with each term's start and end in it.

    @property
    def sizes(self) -> list[int]:
        by_run = [map(sub, edges[1::2], edges[::2]) for _, edges in self.spans]
        return [sum(sizes) for sizes in zip(*by_run, strict=True)]

    def keys(self, places: list[int]) -> list[list[Keys]]:
        """For each of these terms, its keys in each run."""
        return [[run[e[2 * at] : e[2 * at + 1]] for run, e in self.spans] for at in places]


def read_matches(found: Sequence[Found], first_rows: Sequence[int], places: list[int]) -> Matches:
    """Joins several projects' postings of the terms at these places."""
    pieces, offsets, sizes = [np.empty(0, np.uint64)], [0], []
    for of_term in zip(*(each.keys(places) for each in found), strict=True):
        before = len(pieces)
        for first_row, keys in zip(first_rows, of_term, strict=True):
            pieces += keys
            offsets += [first_row] * len(keys)
        sizes.append(sum(map(len, pieces[before:])))
    joined = np.concatenate(pieces)
    counts = joined.astype(np.uint8)
    joined >>= np.uint64(8)
    joined &= np.uint64(0xFFFFFF)
    rows = joined.view(np.int64)
    if len(found) > 1:
        rows += np.repeat(offsets, list(map(len, pieces)))
    return Matches(rows, counts, sizes)
