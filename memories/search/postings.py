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

Keys = NDArray[np.uint64]  # 32 bits of term, then those of a posting.
Packed = NDArray[np.uint32]  # Postings: 24 bits of row, and 8 of count.


class Matches(NamedTuple):
    """The postings of several terms, one term after another, each in the order of its rows."""

    rows: Rows
    counts: NDArray[np.uint8]
    sizes: list[int]


class _Run(NamedTuple):
    """Postings in the order of their terms. Naming each term once halves their memory."""

    terms: NDArray[np.uint32]
    starts: NDArray[np.uint32]  # Of each term's postings, and then the end of the last one's.
    postings: Packed

    @classmethod
    def of(cls, keys: Keys) -> "_Run":
        terms = (keys >> np.uint64(32)).astype(np.uint32)
        is_edge = np.ones(len(keys) + 1, np.bool_)
        np.not_equal(terms[1:], terms[:-1], out=is_edge[1:-1])
        starts = np.flatnonzero(is_edge)
        return cls(terms[starts[:-1]], starts.astype(np.uint32), keys.astype(np.uint32))

    def keys(self) -> Keys:
        keys = np.repeat(self.terms.astype(np.uint64) << np.uint64(32), np.diff(self.starts))
        keys |= self.postings
        return keys

    def find(self, terms: NDArray[np.uint32]) -> list[Packed]:
        starts = self.starts[self.terms.searchsorted(terms)].tolist()
        ends = self.starts[self.terms.searchsorted(terms, "right")].tolist()
        return [self.postings[start:end] for start, end in zip(starts, ends, strict=True)]


@dataclass(frozen=True)
class Postings:
    """New rows make a new run, which is merged into the one before once their sizes are near."""

    runs: tuple[_Run, ...] = ()

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for run in self.runs for array in run)

    def extended(self, first_row: int, packed_terms: Sequence[bytes]) -> "Postings":
        stored = np.frombuffer(b"".join(packed_terms), _STORED)
        sizes = [len(terms) // _STORED.itemsize for terms in packed_terms]
        rows = np.arange(first_row, first_row + len(sizes), dtype=np.uint32)
        keys = stored["term"].astype(np.uint64)
        keys <<= np.uint64(32)
        keys |= np.repeat(rows << np.uint32(8), sizes) | stored["count"]
        keys.sort()
        runs = list(self.runs)
        while runs and len(runs[-1].postings) < max(_SMALLEST_RUN, _RUN_RATIO * len(keys)):
            keys = np.concatenate([runs.pop().keys(), keys])
            keys.sort(kind="stable")  # It merges two sorted halves in one pass.
        return Postings((*runs, _Run.of(keys)))

    def find(self, terms: Sequence[int]) -> "Found":
        wanted = np.array(terms, np.uint32)
        return Found(list(zip(*(run.find(wanted) for run in self.runs), strict=True)))


class Found(NamedTuple):
    """Each of some terms' postings in each run. Counting them is cheap; reading them is not."""

    by_term: list[tuple[Packed, ...]]

    @property
    def sizes(self) -> list[int]:
        return [sum(map(len, in_runs)) for in_runs in self.by_term]


def read_matches(found: Sequence[Found], first_rows: Sequence[int], places: list[int]) -> Matches:
    """Joins several projects' postings of the terms at these places."""
    pieces, offsets, sizes = [np.empty(0, np.uint32)], [0], []
    for place in places:
        before = len(pieces)
        for first_row, each in zip(first_rows, found, strict=True):
            pieces += each.by_term[place]
            offsets += [first_row] * len(each.by_term[place])
        sizes.append(sum(map(len, pieces[before:])))
    joined = np.concatenate(pieces)
    rows = (joined >> np.uint32(8)).astype(np.intp)
    if len(found) > 1:
        rows += np.repeat(offsets, list(map(len, pieces)))
    return Matches(rows, joined.astype(np.uint8), sizes)
