"""Gives requests their threads, a few at a time.

Python runs one thread at once, and changes over at every query and array operation. Eight busy
threads spend a quarter of their time on that, so two take turns: one can be in the model or
waiting for the disk while the other runs. A slow request goes on without its turn.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

TURNS = 2
TURN_SECONDS = 0.05


class Threads:
    def __init__(self, count: int, turns: int) -> None:
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="request")
        self._turns = asyncio.Semaphore(turns)

    async def run(self, work: Callable[[], T]) -> T:
        async with self._turns:
            running = asyncio.get_running_loop().run_in_executor(self._pool, work)
            await asyncio.wait([running], timeout=TURN_SECONDS)
        return await running
