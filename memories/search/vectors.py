"""A project's vectors: a byte for each dimension, and a bit for each to find the near ones by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from memories.search.columns import Column, Floats, Rows

_BLOCK = 8_192  # Rows compared at a time, so that the work stays in the processor's cache.


@dataclass(frozen=True)
class Vectors:
    codes: Column
    signs: Column
    scales: Column  # One over each code's length, or 0 for a row that has no vector.

    @classmethod
    def empty(cls, dimensions: int) -> "Vectors":
        return cls(
            Column.empty(np.int8, dimensions),
            Column.empty(np.uint64, -(-dimensions // 64), order="F"),
            Column.empty(np.float32),
        )

    @property
    def nbytes(self) -> int:
        return sum(column.values.nbytes for column in (self.codes, self.signs, self.scales))

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.scales.values.all())

    def extended(self, stored: Sequence[bytes | None]) -> "Vectors":
        codes = self._unpack(stored)
        return Vectors(
            self.codes.extended(codes),
            self.signs.extended(signs_of(codes)),
            self.scales.extended(_scales(codes)),
        )

    def filled(self, rows: Rows, stored: Sequence[bytes | None]) -> "Vectors":
        """Adds late vectors in place: earlier readers ignore those rows, whose scale is 0."""
        codes = self._unpack(stored)
        late = (self.scales.values[rows] == 0) & codes.any(axis=1)
        rows, codes = rows[late], codes[late]
        self.codes.values[rows] = codes
        self.signs.values[rows] = signs_of(codes)
        return Vectors(self.codes, self.signs, self.scales.changed(rows, _scales(codes)))

    def count_differences(self, signs: NDArray[np.uint64], out: NDArray[np.uint16]) -> None:
        """For each row, how many of its signs are not these. The fewer, the nearer it is."""
        words = self.signs.values.T
        for start in range(0, len(out), _BLOCK):
            block = slice(start, start + _BLOCK)
            differing = np.bitwise_count(words[:, block] ^ signs[:, np.newaxis])
            np.add.reduce(differing, axis=0, dtype=np.uint16, out=out[block])

    def _unpack(self, stored: Sequence[bytes | None]) -> NDArray[np.int8]:
        width = self.codes.values.shape[1]
        blank = bytes(width)
        joined = b"".join(code if code and len(code) == width else blank for code in stored)
        return np.frombuffer(joined, np.int8).reshape(len(stored), width)


def signs_of(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    count, dimensions = vectors.shape
    packed = np.zeros((count, -(-dimensions // 64) * 8), np.uint8)
    packed[:, : -(-dimensions // 8)] = np.packbits(vectors > 0, axis=1)
    return packed.view(np.uint64)


def _scales(codes: NDArray[np.int8]) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32))
    scales: Floats = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return scales
