"""The ways to write to the database."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from django.conf import settings
from django.db import OperationalError, connection, transaction

from memories.errors import Held
from memories.models import Project, ProjectCounter

# SQLite's busy handler polls, so under load an unlucky writer waits for seconds.
# Threads that queue here instead are served in turn.
_sqlite_writer = threading.RLock()
# On PostgreSQL a writer may wait for a project's lock, so writers get only half of the threads.
_postgres_writers = threading.Semaphore(settings.THREADS // 2)
_locked: ContextVar[set[str] | None] = ContextVar("locked", default=None)

# The web server sets it, so that writers who wait, as for a compaction, do not hold up readers.
on_long_wait: ContextVar[Callable[[], object]] = ContextVar("on_long_wait", default=lambda: None)
_LONG_WAIT_SECONDS = 0.05
_stalled = threading.Event()  # One has waited long, and none has got through since.


class LockOrderWarning(RuntimeWarning):
    """On PostgreSQL this transaction could deadlock. The tests make it an error."""


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. Keep it short: embed and call out before it."""
    # Inside a transaction, or its `on_commit`, this thread has queued already, and could deadlock.
    queues = not connection.in_atomic_block and _locked.get() is None
    locked = _locked.get() if connection.in_atomic_block else None
    outer, held = _locked.set(set() if locked is None else locked), None
    try:
        with _queue_of_writers() if queues else nullcontext(), transaction.atomic():
            try:
                yield
            except Held as outcome:  # Its proposals must be committed, however deep it was raised.
                held = outcome
    finally:
        _locked.reset(outer)
    if held is not None:
        raise held


@contextmanager
def writing_to(project: Project) -> Iterator[int]:
    """A write transaction that holds the project's lock until it commits.

    It yields the revision to stamp on each memory that the search index must read again.
    Rows fetched before it began may be stale.
    """
    with writing_to_all([project]) as revisions:
        yield revisions[project.id]


@contextmanager
def writing_to_all(projects: Iterable[Project]) -> Iterator[dict[str, int]]:
    """The one way to lock several projects: all at once, in order, before any other project's lock.

    It yields their revisions, by id. Inside it, `writing_to` may name any of them again.
    """
    ids = sorted({project.id for project in projects})
    with writing():
        locked = _locked.get()
        assert locked is not None
        if locked and not locked.issuperset(ids):
            message = "Name every project of a transaction in its first `writing_to_all`."
            warnings.warn(message, LockOrderWarning, stacklevel=3)
        locked.update(ids)
        yield {id: _raise_revision(id) for id in ids}


def _raise_revision(project_id: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {ProjectCounter._meta.db_table} SET revision = revision + 1 "
            "WHERE project_id = %s RETURNING revision",
            [project_id],
        )
        [(revision,)] = cursor.fetchall()
    return int(revision)


def write_unless_busy(write: Callable[[], object]) -> bool:
    """Makes a small write that a reply must not wait for. Returns whether it was made."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        write()
        return True
    if not _sqlite_writer.acquire(blocking=False):
        return False
    try:
        with _no_busy_timeout():
            write()
    except OperationalError:
        return False
    finally:
        _sqlite_writer.release()
    return True


def compact() -> bool:
    """Rewrites SQLite's file and empties its log, so that neither holds what was deleted.

    Returns whether it did. A long reader or a full disk can prevent it.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return False
    try:
        with _sqlite_writer, connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            [(busy, _, _)] = cursor.fetchall()
    except OperationalError:
        return False
    return not busy


@contextmanager
def _queue_of_writers() -> Iterator[None]:
    writers = _sqlite_writer if connection.vendor == "sqlite" else _postgres_writers
    if not writers.acquire(timeout=0 if _stalled.is_set() else _LONG_WAIT_SECONDS):
        _stalled.set()
        on_long_wait.get()()
        writers.acquire()
    _stalled.clear()
    try:
        yield
    finally:
        writers.release()


@contextmanager
def _no_busy_timeout() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            seconds = connection.settings_dict["OPTIONS"]["timeout"]
            cursor.execute(f"PRAGMA busy_timeout = {seconds * 1000:d}")
