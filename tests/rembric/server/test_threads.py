import asyncio
import threading

import pytest
from django.db import connection

from memories.transactions import writing
from rembric.server import threads
from rembric.server.threads import Threads
from tests.server import PATIENCE


def test_requests_beyond_the_turns_wait_in_order(monkeypatch):
    monkeypatch.setattr(threads, "TURN_SECONDS", PATIENCE)
    started, finish = [], [threading.Event() for _ in range(4)]

    def work(number):
        started.append(number)
        finish[number].wait(PATIENCE)

    async def until_started(count):
        async with asyncio.timeout(PATIENCE):
            while len(started) < count:
                await asyncio.sleep(0.001)
        await asyncio.sleep(0.02)
        return sorted(started)

    async def scene():
        pool = Threads(8, turns=2)
        requests = [asyncio.create_task(pool.run(lambda n=n: work(n))) for n in range(4)]
        seen = [await until_started(2)]
        finish[1].set()
        seen.append(await until_started(3))
        for each in finish:
            each.set()
        await asyncio.gather(*requests)
        return seen

    assert asyncio.run(scene()) == [[0, 1], [0, 1, 2]]


def test_slow_requests_give_up_their_turns():
    meeting = threading.Barrier(6, timeout=PATIENCE)

    async def scene():
        pool = Threads(8, turns=2)
        return await asyncio.gather(*(pool.run(meeting.wait) for _ in range(6)))

    assert sorted(asyncio.run(scene())) == list(range(6))


def test_a_failure_frees_its_turn():
    async def scene():
        pool = Threads(2, turns=1)
        with pytest.raises(ZeroDivisionError):
            await pool.run(lambda: 1 / 0)
        return await asyncio.wait_for(pool.run(lambda: "served"), PATIENCE)

    assert asyncio.run(scene()) == "served"


def test_writers_that_wait_for_sqlite_leave_room_for_a_reader(default_project):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has no single writer.")
    locked, finish = threading.Event(), threading.Event()

    def write():
        with writing():
            locked.set()
            finish.wait(PATIENCE)
        connection.close()

    async def scene():
        pool = Threads(2, turns=2)
        writers = [asyncio.create_task(pool.run(write)) for _ in range(5)]
        await asyncio.to_thread(locked.wait, PATIENCE)
        waiting = await pool.run(lambda: [not each.done() for each in writers])
        finish.set()
        await asyncio.gather(*writers)
        return waiting

    assert asyncio.run(scene()) == [True] * 5
