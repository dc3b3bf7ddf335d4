"""Arrays that grow cheaply while earlier readers keep what they had."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]


@dataclass
class _Buffer:
    array: NDArray[Any]
    order: Literal["C", "F"]
    used: int = 0


@dataclass(frozen=True)
class Column:
    """`values` never changes. A longer column shares its buffer, and writes beyond its end.

    Only one thread at a time may derive new columns from a buffer.
    """

    values: NDArray[Any]
    _buffer: _Buffer

    @classmethod
    def empty(cls, dtype: DTypeLike, *width: int, order: Literal["C", "F"] = "C") -> "Column":
        array = np.empty((0, *width), dtype)
        return cls(array, _Buffer(array, order))

    def extended(self, more: NDArray[Any]) -> "Column":
        size, buffer = len(self.values), self._buffer
        total = size + len(more)
        # Longer strings need a wider type.
        dtype = max(self.values.dtype, more.dtype) if more.dtype.kind == "S" else self.values.dtype
        if buffer.used != size or total > len(buffer.array) or dtype != self.values.dtype:
            buffer = self._copy(total, dtype)
        buffer.array[size:total] = more
        buffer.used = total
        return Column(buffer.array[:total], buffer)

    def changed(self, rows: Rows, values: ArrayLike) -> "Column":
        if np.all(self.values[rows] == values):
            return self
        buffer = self._copy(len(self.values), self.values.dtype)
        buffer.array[rows] = values
        return Column(buffer.array[: buffer.used], buffer)

    def _copy(self, size: int, dtype: DTypeLike) -> _Buffer:
        # Spare room takes no memory until it is written.
        shape = (size + size // 2 + 16, *self.values.shape[1:])
        array = np.empty(shape, dtype, order=self._buffer.order)
        array[: len(self.values)] = self.values
        return _Buffer(array, self._buffer.order, len(self.values))


def best(values: NDArray[Any], count: int, floor: float = 0) -> Rows:
    """Where the `count` largest values above `floor` are, in no order."""
    step = count // 8
    if step > 1 and len(values) > 16 * count:
        # A sample gives a bar that few pass, which spares partitioning the whole array.
        above = np.flatnonzero(values > max(floor, np.partition(values[::step], -24)[-24]))
        rows = above if len(above) >= count else np.flatnonzero(values > floor)
    else:
        rows = np.flatnonzero(values > floor)
    if len(rows) <= count:
        return rows
    return rows[np.argpartition(values[rows], -count)[-count:]]


def is_among(rows: Rows, ascending: Rows) -> Mask:
    if not len(ascending):
        return np.zeros(len(rows), np.bool_)
    found: Mask = ascending.take(ascending.searchsorted(rows), mode="clip") == rows
    return found


def first_of_each(keys: NDArray[Any], order: Rows) -> Rows:
    """The places in that order, less those whose key came earlier."""
    return order[np.sort(np.unique(keys[order], return_index=True)[1])]
