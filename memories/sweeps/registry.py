"""Declaring sweeps and waking them. Nothing here imports Celery, which is slow to load."""

import functools
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.dispatch import Signal
from django.utils.module_loading import autodiscover_modules

Work = Callable[[float], int]

woken = Signal()  # name: sent after the commit, to a receiver that must not block


@dataclass(frozen=True)
class Sweep:
    name: str
    every: timedelta
    work: Work


_sweeps: dict[str, Sweep] = {}


def sweep(*, every: timedelta) -> Callable[[Work], Work]:
    """Declares a sweep, under the name of its function."""

    def register(work: Work) -> Work:
        _sweeps[work.__name__] = Sweep(work.__name__, every, work)
        return work

    return register


@functools.cache
def all_sweeps() -> Mapping[str, Sweep]:
    autodiscover_modules("tasks")
    return _sweeps


def wake(name: str) -> None:
    """Asks for a run soon after this transaction commits. It never waits and never fails."""
    transaction.on_commit(lambda: woken.send_robust(Sweep, name=name))


def in_batches(batch: Callable[[], int], seconds: float) -> int:
    """Calls `batch` until it does nothing or the time is up. Returns the sum of its results."""
    deadline = time.monotonic() + seconds
    total = 0
    while done := batch():
        total += done
        if time.monotonic() >= deadline:
            break
    return total
