"""The figures that each web process keeps about itself, in memory that the others can read.

prometheus_client shares figures through sparse mapped files. When their disk is full, the first
write to a new page of one kills the process. This memory is reserved whole, before any request.
"""

import mmap
import tempfile
import threading
from bisect import bisect_left
from collections.abc import Iterator
from ctypes import Structure, c_bool, c_char, c_double, c_uint64, sizeof
from typing import IO

from django.core.exceptions import ImproperlyConfigured

SHARED_MEMORY = "/dev/shm"
BUCKET_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.5, 5, 20, float("inf"))
ROUTE_BYTES = 80
SERIES = 1024


class Series(Structure):
    """The latencies of one route's answers with one class of status."""

    _fields_ = [
        ("route", c_char * ROUTE_BYTES),
        ("status_class", c_uint64),
        ("counts", c_uint64 * len(BUCKET_SECONDS)),
        ("seconds", c_double),
    ]


class Sheet(Structure):
    """Written by one process at a time. One that replaces another goes on with its counts."""

    _fields_ = [
        ("is_running", c_bool),
        ("model_ready", c_bool),
        ("index_bytes", c_uint64),
        ("index_memories", c_uint64),
        ("used", c_uint64),
        ("series", Series * SERIES),
    ]

    def series_in_use(self) -> list[Series]:
        return list(self.series[: self.used])


class Board:
    """A sheet for each process of one `rembric serve`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._take([Sheet()], 0)

    def join(self, descriptor: int, place: int) -> None:
        """Moves to the memory that `reserve` made. Call it before the first request."""
        memory = mmap.mmap(descriptor, 0)
        starts = range(0, len(memory), sizeof(Sheet))
        self._take([Sheet.from_buffer(memory, start) for start in starts], place)

    def note(self, route: str, status_class: int, seconds: float) -> None:
        key = route.encode()[:ROUTE_BYTES], status_class
        with self._lock:
            if series := self._series.get(key) or self._begin(key):
                series.counts[bisect_left(BUCKET_SECONDS, seconds)] += 1
                series.seconds += seconds

    def all_series(self) -> Iterator[Series]:
        for sheet in self.sheets:
            yield from sheet.series_in_use()

    def _take(self, sheets: list[Sheet], place: int) -> None:
        self.sheets, self.own = sheets, sheets[place]
        self._series = {(each.route, each.status_class): each for each in self.own.series_in_use()}

    def _begin(self, key: tuple[bytes, int]) -> Series | None:
        if self.own.used == SERIES:
            return None
        series: Series = self.own.series[self.own.used]
        series.route, series.status_class = key
        self.own.used += 1  # Last, so that no reader meets a series without its name.
        self._series[key] = series
        return series


def reserve(processes: int) -> IO[bytes]:
    """A file with no name, which is gone when the last process is."""
    try:
        file = tempfile.TemporaryFile(dir=SHARED_MEMORY)  # noqa: SIM115 (It lasts as we do.)
        file.write(bytes(processes * sizeof(Sheet)))
        file.flush()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Several workers share their metrics in {SHARED_MEMORY}: {error.strerror}. "
            "Give it room and make it writable, or leave --workers out."
        ) from None
    return file


board = Board()
