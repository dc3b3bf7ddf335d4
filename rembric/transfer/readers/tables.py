"""Another tool's database and its JSON export, behind one face: named tables of rows."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from memories.errors import InvalidInput
from rembric.transfer.readers import json_values
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Note, Row

SQLITE_MARK = b"SQLite format 3\0"


class Tables(Protocol):
    def rows(self, *names: str) -> Iterator[tuple[str, Row]]:
        """The rows of whichever of these tables exist, each after its place in the source."""

    def damage(self) -> Iterator[Note]: ...


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        # A virtual table may need an extension, and a view could compute without end.
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        self.names = {name for (name,) in connection.execute(listed)}

    def columns(self, table: str) -> set[str]:
        if table not in self.names:
            return set()
        return {row[1] for row in self.connection.execute(f'PRAGMA table_info("{table}")')}

    def rows(self, *names: str, order: str = "rowid") -> Iterator[tuple[str, Row]]:
        for name in names:
            if name in self.names:
                rows = self.connection.execute(f'SELECT * FROM "{name}" ORDER BY {order}')
                columns = [column[0] for column in rows.description]
                for number, values in enumerate(rows, 1):
                    row = dict(zip(columns, values, strict=True))
                    yield f"{name} row {str(row.get('id', number))[:128]}", row

    def damage(self) -> Iterator[Note]:
        return iter(())


@contextmanager
def database(path: Path) -> Iterator[Database]:
    """Reads one moment of it, and changes nothing, even while its own program runs."""
    path = path.resolve()
    with path.open("rb") as file:
        keeps_log = file.read(20)[18:] == b"\2\2"
    # Asked only to read, SQLite would still leave a new log beside a database that has none.
    at_rest = keeps_log and not Path(f"{path}-wal").exists()
    address = f"{path.as_uri()}?mode=ro{'&immutable=1' if at_rest else ''}"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise InvalidInput(f"The database cannot be read: {error}.") from None


class Documents:
    """JSON objects whose lists are the tables. Names are given in snake_case, as in a database."""

    def __init__(self, files: Sequence[TextFile]) -> None:
        self.files = files

    def rows(self, *names: str) -> Iterator[tuple[str, Row]]:
        for member in self._members():
            if not isinstance(member, Note) and member[1] in names and isinstance(member[2], dict):
                yield member[0], {_snake(name): value for name, value in member[2].items()}

    def value(self, name: str) -> Any:
        found = (m[2] for m in self._members() if not isinstance(m, Note) and m[1] == name)
        return next(found, None)

    def damage(self) -> Iterator[Note]:
        for member in self._members():
            if isinstance(member, Note):
                yield member
            elif " item " in member[0] and not isinstance(member[2], dict):
                yield Note(member[0], "refused", "It is not a JSON object.")

    def _members(self) -> Iterator[tuple[str, str, Any] | Note]:
        for file in self.files:
            prefix = f"{file.path.name}, " if len(self.files) > 1 else ""
            for member in json_values.members(file):
                if isinstance(member, Note):
                    yield member._replace(where=prefix + member.where)
                else:
                    yield prefix + member[0], member[1], member[2]


@lru_cache(256)
def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
