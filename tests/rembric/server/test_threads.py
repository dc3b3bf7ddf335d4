import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from django.db import connection

from memories import limits, transactions
from memories.errors import Unavailable
from memories.transactions import writing
from rembric.server import threads
from rembric.server.threads import Threads
from tests.rembric.server.calls import finds, open_database, request, save
from tests.server import PATIENCE, wait_until


@contextmanager
def serving(pool, count, work=lambda finish: finish.wait(PATIENCE)):
    finish, inside = threading.Event(), threading.Barrier(count + 1, timeout=PATIENCE)

    def serve():
        with closing(connection), pool.serving():
            inside.wait()
            work(finish)

    with ThreadPoolExecutor(count) as executor:
        requests = [executor.submit(serve) for _ in range(count)]
        inside.wait()
        try:
            yield requests
        finally:
            finish.set()


def write(finish):
    with writing():
        finish.wait(PATIENCE)


def test_quick_requests_share_the_fewest_threads(monkeypatch):
    monkeypatch.setattr(threads, "SLOW_SECONDS", PATIENCE)
    pool = Threads(2, 8)

    with serving(pool, 2):
        assert pool.wanted() == 2


@pytest.mark.parametrize(("slow", "wanted"), [(1, 2), (2, 3), (6, 7), (8, 8)])
def test_slow_requests_leave_a_thread_free_up_to_the_most(monkeypatch, slow, wanted):
    monkeypatch.setattr(threads, "SLOW_SECONDS", -1)
    pool = Threads(2, 8)

    with serving(pool, slow):
        assert pool.wanted() == wanted
    assert pool.wanted() == 2


def test_a_failure_frees_its_thread(monkeypatch):
    monkeypatch.setattr(threads, "SLOW_SECONDS", -1)
    pool = Threads(1, 8)

    with pytest.raises(ZeroDivisionError), pool.serving():
        1 / 0  # noqa: B018

    assert pool.wanted() == 1


def test_a_writer_past_the_limit_is_refused_and_the_others_write(default_project, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_WRITERS", 3)
    pool, writing_at_once = Threads(2, 2), 1 if connection.vendor == "sqlite" else 4

    with serving(pool, writing_at_once + 4, write) as requests:
        [refused] = wait_until(lambda: [each for each in requests if each.done()])
        assert pool.wanted() == 2 + 3

    assert isinstance(refused.exception(), Unavailable)
    assert [each.exception() for each in requests if each is not refused] == [None] * (
        writing_at_once + 3
    )


def test_behind_a_stalled_writer_the_next_gives_up_its_thread_at_once(default_project, monkeypatch):
    asked = threading.Semaphore(0)
    pool = Threads(2, 2, on_need=asked.release)
    writing_at_once = 1 if connection.vendor == "sqlite" else 4
    monkeypatch.setattr(transactions, "_LONG_WAIT_SECONDS", 1)

    with serving(pool, writing_at_once + 1, write) as requests:
        assert asked.acquire(timeout=PATIENCE)
        monkeypatch.setattr(transactions, "_LONG_WAIT_SECONDS", 2 * PATIENCE)
        late = threading.Thread(target=_write_once, args=[pool])
        late.start()
        assert asked.acquire(timeout=PATIENCE)
        assert not any(each.done() for each in requests)
    late.join()


def _write_once(pool):
    with closing(connection), pool.serving(), writing():
        pass


def test_writers_that_wait_take_no_thread_from_readers_or_probes(server):
    """They are more than the threads, and than PostgreSQL's pool of connections."""
    earlier, writers = save(server, "Invoices are numbered by year"), 30

    with ThreadPoolExecutor(writers) as pool, closing(open_database(server)) as holder:
        holder.execute("BEGIN")
        holder.execute("UPDATE memories_projectcounter SET revision = revision")
        saves = [pool.submit(save, server, f"Waiting writer {n}") for n in range(writers)]
        for _ in range(writers):
            assert request(server, "/readyz").status == 200
        assert finds(server, "invoices", earlier)
        assert not any(each.done() for each in saves)
        holder.execute("ROLLBACK")

        assert len({each.result() for each in saves}) == writers


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_a_thread_that_ends_closes_its_database(server):
    if server.env.get("REMBRIC_DATABASE_URL"):
        pytest.skip("PostgreSQL's connections go back to the pool after each request.")
    files, writers = Path(f"/proc/{server.process.pid}/fd"), 30

    def connections():  # SQLite keeps the main file open for the next connection, but not the log.
        return sum(os.path.realpath(each).endswith("-wal") for each in files.iterdir())

    with ThreadPoolExecutor(writers) as pool, closing(open_database(server)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        saves = [pool.submit(save, server, f"Passing writer {n}") for n in range(writers)]
        wait_until(lambda: connections() >= writers)
        holder.execute("ROLLBACK")

    assert len({each.result() for each in saves}) == writers
    wait_until(lambda: connections() < 10, seconds=5)
