"""Runs one slice of a sweep under its lease. The schedule lives in the database too."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import Q, QuerySet

from memories import clock
from memories.ids import new_id
from memories.models import SweepState
from memories.sweeps.registry import Sweep, all_sweeps
from memories.transactions import writing

logger = logging.getLogger(__name__)

SLICE_SECONDS = 2.0
LEASE = timedelta(seconds=30)
FIRST_RETRY = timedelta(seconds=10)

_held: set[str] = set()


def due_sweeps() -> list[str]:
    now = clock.now()
    waiting = SweepState.objects.filter(Q(due_at__gt=now) | Q(leased_until__gt=now))
    names = set(waiting.values_list("name", flat=True))
    return [name for name in all_sweeps() if name not in names]


def schedule_all() -> None:
    """Makes every sweep due. A start calls it, since settings or the model may have changed."""
    now = clock.now()
    with writing():
        states = [SweepState(name=name, due_at=now) for name in sorted(all_sweeps())]
        SweepState.objects.bulk_create(states, ignore_conflicts=True)
        SweepState.objects.filter(due_at__gt=now).update(due_at=now)


def run_slice(name: str, woken_at: datetime | None = None) -> bool:
    """Runs the sweep if it is due, or has not begun since it was woken.

    Returns whether it should run again at once.
    """
    sweep = all_sweeps().get(name)
    lease = sweep and _take_lease(sweep, woken_at)
    if not (sweep and lease):
        return False
    began = time.monotonic()
    try:
        with _renewing(lease):
            done = sweep.work(SLICE_SECONDS)
    except Exception as error:
        logger.exception("The sweep %s failed.", name)
        _record_failure(sweep, lease, error)
        return False
    if done:
        logger.debug("The sweep %s did %d.", name, done)
    return _record_success(lease, unfinished=done > 0 and time.monotonic() - began >= SLICE_SECONDS)


def give_up_leases() -> None:
    """For a process about to end, so that the next one need not wait for them to lapse."""
    if leases := list(_held):
        SweepState.objects.filter(lease__in=leases).update(lease="", leased_until=None)


def _take_lease(sweep: Sweep, woken_at: datetime | None) -> str | None:
    with writing():
        now = clock.now()
        state, _ = SweepState.objects.select_for_update().get_or_create(
            name=sweep.name, defaults={"due_at": now}
        )
        unseen = woken_at is not None and (state.started_at is None or state.started_at <= woken_at)
        # A failing sweep keeps its pause, however often it is woken.
        if state.due_at > now and (state.failures or not unseen):
            return None
        if state.leased_until and state.leased_until > now:
            if unseen:
                SweepState.objects.filter(name=sweep.name).update(woken=True)
            return None
        # It stays due while it runs, so that the work of a process that dies is taken up again.
        state.due_at = min(state.due_at, now)
        state.lease, state.leased_until = new_id(), now + LEASE
        state.started_at, state.woken = now, False
        state.save()
    return state.lease


@contextmanager
def _renewing(lease: str) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 4):
            with suppress(DatabaseError), writing():
                _holding(lease).update(leased_until=clock.now() + LEASE)
            connection.close()

    _held.add(lease)
    threading.Thread(target=renew, name="sweep-lease", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        _held.discard(lease)


def _record_success(lease: str, *, unfinished: bool) -> bool:
    with writing():
        state = _holding(lease).select_for_update().first()
        if state is None:
            return False
        again = unfinished or state.woken
        state.succeeded_at, state.failures, state.error = clock.now(), 0, ""
        _release(state, timedelta() if again else all_sweeps()[state.name].every)
    return again


def _record_failure(sweep: Sweep, lease: str, error: Exception) -> None:
    with writing():
        if state := _holding(lease).select_for_update().first():
            pause = min(FIRST_RETRY * 2 ** min(state.failures, 12), sweep.every)
            # Every token may read this through doctor, and a message could quote a memory.
            state.failures, state.error = state.failures + 1, type(error).__name__[:100]
            _release(state, pause)


def _release(state: SweepState, pause: timedelta) -> None:
    state.lease, state.leased_until, state.due_at = "", None, clock.now() + pause
    state.save()


def _holding(lease: str) -> QuerySet[SweepState]:
    return SweepState.objects.filter(lease=lease)
