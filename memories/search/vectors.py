"""A project's vectors: a byte for each dimension, and a bit for each to find the near ones by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.search.columns import Column, Floats, Mask, Rows, best
from memories.search.encoder import Vector

_BLOCK = 32_768  # Rows compared at a time, so that the work stays in the processor's cache.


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

    def extended(self, stored: Sequence[bytes | None]) -> "Vectors":
        codes = self._unpack(stored)
        return Vectors(
            self.codes.extended(codes),
            self.signs.extended(_signs(codes)),
            self.scales.extended(_scales(codes)),
        )

    def filled(self, rows: Rows, stored: Sequence[bytes | None]) -> "Vectors":
        """Adds late vectors in place: earlier readers ignore those rows, whose scale is 0."""
        codes = self._unpack(stored)
        late = (self.scales.values[rows] == 0) & codes.any(axis=1)
        rows, codes = rows[late], codes[late]
        self.codes.values[rows] = codes
        self.signs.values[rows] = _signs(codes)
        return Vectors(self.codes, self.signs, self.scales.changed(rows, _scales(codes)))

    def cosines(self, query: Vector, rows: Rows) -> Floats:
        """NaN stands for a row without a vector."""
        scales = self.scales.values[rows]
        # Unlike `@`, einsum starts no BLAS threads, which would spin beside other requests.
        products = np.einsum("ij,j->i", self.codes.values.take(rows, axis=0), query)
        return np.where(scales > 0, products * scales, np.float32("nan"))

    def nearest(self, query: Vector, allowed: Mask, count: int) -> Rows:
        """The allowed rows whose signs agree most with the query's. Most near ones are there."""
        signs = self.signs.values
        opposite = ~_signs(query[np.newaxis])[0]
        agreement = np.zeros(len(signs), np.int16)
        for start in range(0, len(signs), _BLOCK):
            total = agreement[start : start + _BLOCK]
            for word, column in zip(opposite, signs[start : start + _BLOCK].T, strict=True):
                total += np.bitwise_count(column ^ word)
        agreement *= allowed & (self.scales.values > 0)
        return best(agreement, count)

    def _unpack(self, stored: Sequence[bytes | None]) -> NDArray[np.int8]:
        width = self.codes.values.shape[1]
        blank = bytes(width)
        joined = b"".join(code if code and len(code) == width else blank for code in stored)
        return np.frombuffer(joined, np.int8).reshape(len(stored), width)


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    count, dimensions = vectors.shape
    packed = np.zeros((count, -(-dimensions // 64) * 8), np.uint8)
    packed[:, : -(-dimensions // 8)] = np.packbits(vectors > 0, axis=1)
    return packed.view(np.uint64)


def _scales(codes: NDArray[np.int8]) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32))
    scales: Floats = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return scales
