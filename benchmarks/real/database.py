"""What no route tells: whether background work is done, and which turns an id stands for."""

import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.real.sessions import Place

_PATIENCE = 300
_WAITING = """
    SELECT 1 FROM sessions_app_turn WHERE reflect_at IS NOT NULL OR NOT is_indexed
    UNION ALL SELECT 1 FROM sessions_app_passage WHERE model = '' LIMIT 1
"""
_SOURCES = """
    SELECT exchange_id, session_id, key FROM sessions_app_turn
    UNION ALL SELECT l.memory_id, t.session_id, t.key FROM sessions_app_lesson l
    JOIN sessions_app_lesson_turns lt ON lt.lesson_id = l.id
    JOIN sessions_app_turn t ON t.id = lt.turn_id
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    def settle(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        while self._read(_WAITING):
            if time.monotonic() > deadline:
                raise TimeoutError("The server's background work did not finish.")
            time.sleep(0.05)

    def turns_by_id(self) -> dict[str, list[Place]]:
        """Of exchanges, and of learned memories."""
        found = defaultdict(list)
        for id, session, key in self._read(_SOURCES):
            found[id].append((session, int(key)))
        return found

    def _read(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(statement).fetchall()
