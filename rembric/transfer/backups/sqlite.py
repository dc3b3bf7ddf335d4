"""Snapshots of a SQLite database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection

from rembric.transfer.backups.files import BackupFailed, damaged

SUFFIX = ".sqlite3"
MAGIC = b"SQLite format 3\0"


def live_path() -> Path:
    return Path(connection.settings_dict["NAME"]).absolute()


def write_snapshot(target: Path) -> None:
    try:
        copy(live_path(), target)
    except sqlite3.Error as error:
        raise BackupFailed(
            f"Cannot copy the database to {target.parent.parent}: {error}."
        ) from None


def copy(source: Path, target: Path) -> None:
    """One read transaction: writers go on, and free pages with deleted text stay behind."""
    with closing(open_read_only(source)) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def verify(path: Path) -> set[tuple[str, str]]:
    """Reads the whole file. Returns the migrations that it has had."""
    try:
        with closing(open_read_only(path)) as database:
            [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
            if verdict != "ok":
                raise damaged(path, verdict.splitlines()[-1])
            if not database.execute("PRAGMA table_info(django_migrations)").fetchall():
                return set()
            return set(database.execute("SELECT app, name FROM django_migrations"))
    except sqlite3.Error as error:
        raise damaged(path, str(error)) from None


def open_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=20)
