"""Decides how many threads serve requests.

Python runs one thread at once, and changes over at every query and array operation. Eight busy
threads spend a quarter of their time on that, so on SQLite there are two: one can be in the model
or waiting for the disk while the other runs. A slow request brings another thread, up to
REMBRIC_THREADS, and so does each that waits to write, which that limit does not count.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

from memories import limits
from memories.errors import Unavailable
from memories.transactions import on_long_wait

SQLITE_THREADS = 2
SLOW_SECONDS = 0.05


class Threads:
    def __init__(self, fewest: int, most: int, on_need: Callable[[], None] = lambda: None) -> None:
        self.fewest, self.most, self.on_need = fewest, most, on_need
        self._started: dict[int, float] = {}
        self._waiting: set[int] = set()

    def wanted(self) -> int:
        started, long_ago = list(self._started.values()), time.monotonic() - SLOW_SECONDS
        slow = sum(start < long_ago for start in started)
        needed = min(self.fewest + slow, len(started) + 1, self.most)
        return max(self.fewest, needed) + len(self._waiting)

    @contextmanager
    def serving(self) -> Iterator[None]:
        thread = threading.get_ident()
        self._started[thread] = time.monotonic()
        on_long_wait.set(self._step_aside)
        try:
            yield
        finally:
            self._started.pop(thread, None)
            self._waiting.discard(thread)

    def _step_aside(self) -> None:
        thread = threading.get_ident()
        if len(self._waiting - {thread}) >= limits.WAITING_WRITERS:
            raise Unavailable("Too many writes are waiting for the database. Try again.")
        self._waiting.add(thread)
        self._started.pop(thread, None)
        self.on_need()
        if connection.vendor != "sqlite":
            connection.close()  # Back to the pool, where a reader may need it.
