import json
import sqlite3
from typing import Any


class Scratch:
    """A dictionary that spills to a nameless file, so that memory does not grow with a source."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("CREATE TABLE kept (key TEXT PRIMARY KEY, value) WITHOUT ROWID")

    def get(self, *key: object) -> Any:
        row = self._database.execute(
            "SELECT value FROM kept WHERE key = ?", [ascii(key)]
        ).fetchone()
        return row and json.loads(row[0])

    def put(self, *key: object, value: object = True) -> None:
        self._database.execute("REPLACE INTO kept VALUES (?, ?)", [ascii(key), json.dumps(value)])

    def close(self) -> None:
        self._database.close()
