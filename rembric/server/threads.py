"""Gives requests their threads, a few at a time.

Python runs one thread at once, and changes over at every query and array operation. Eight busy
threads spend a quarter of their time on that, so two take turns: one can be in the model or
waiting for the disk while the other runs. A slow request goes on without its turn, and one
that waits for SQLite's write lock does not count against the number of threads at all.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from memories.transactions import on_long_wait

T = TypeVar("T")

TURNS = 2
TURN_SECONDS = 0.05
WAITING_WRITERS = 100


class Threads:
    def __init__(self, count: int, turns: int) -> None:
        self._pool = ThreadPoolExecutor(count + WAITING_WRITERS, thread_name_prefix="request")
        self._places = asyncio.Semaphore(count)
        self._turns = asyncio.Semaphore(turns)

    async def run(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        left = asyncio.Event()

        def leave(*_: object) -> None:
            if not left.is_set():
                left.set()
                self._places.release()

        def in_thread() -> T:
            on_long_wait.set(lambda: loop.call_soon_threadsafe(leave))
            return work()

        async with self._turns:
            await self._places.acquire()
            running = loop.run_in_executor(self._pool, in_thread)
            running.add_done_callback(leave)
            await asyncio.wait([running], timeout=TURN_SECONDS)
        return await asyncio.shield(running)
