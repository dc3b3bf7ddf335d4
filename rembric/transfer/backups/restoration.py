"""Puts a backup in the database's place, and keeps what was there."""

import shutil
import sqlite3
from pathlib import Path

from django.conf import settings
from django.db import connection

from memories import clock, journal
from memories.access import Actor
from memories.errors import Conflict, InvalidInput, Refusal
from memories.ids import new_id
from memories.models import ProjectCounter, SweepState
from memories.transactions import writing
from rembric.storage import data_folder, installation
from rembric.transfer.backups import files, postgres, relocation, sqlite
from rembric.transfer.backups.creation import write_backup
from rembric.transfer.backups.files import BackupFailed, Kind


def restore(actor: Actor, path: Path) -> Path | None:
    """Returns where the replaced database is kept, if there was one.

    It never needs to read that database, which may be damaged or from a newer release.
    """
    actor.require_administrator()
    data_folder.prepare()
    with data_folder.without_server():
        _check_as_stored(path)
        with files.drafting(settings.DATA_DIR) as scratch:
            plain = files.uncompressed(path, scratch)
            is_sqlite_file = _check(plain)
            with installation.setup_lock():
                if connection.vendor == "sqlite":
                    kept = _replace_sqlite(plain, scratch)
                else:
                    kept = _replace_postgres(plain, scratch, is_sqlite_file)
        installation.prepare()
        with writing():
            ProjectCounter.objects.update(epoch=new_id())
            SweepState.objects.all().delete()
            journal.record(actor, "restore", None, reason=path.name)
    return kept


def _check_as_stored(path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    files.check_checksum(path)


def _check(path: Path) -> bool:
    """Returns whether it is a SQLite file."""
    with path.open("rb") as file:
        start = file.read(len(sqlite.MAGIC))
    if start.startswith(sqlite.MAGIC):
        migrations = sqlite.verify(path)
    elif not start.startswith(postgres.MAGIC):
        raise InvalidInput(f"{path} is damaged, compressed, or no backup of Rembric.")
    elif connection.vendor == "sqlite":
        raise InvalidInput(f"{path} is a backup of PostgreSQL. Set REMBRIC_DATABASE_URL first.")
    else:
        migrations = postgres.verify(path)

    if not any(app == "memories" for app, _ in migrations):
        raise InvalidInput(f"{path} is no backup of this Rembric. `rembric import` may read it.")
    if newer := installation.first_unknown_migration(migrations):
        raise InvalidInput(
            f"A newer Rembric made {path} (migration {newer}). Upgrade Rembric to restore it."
        )
    return start.startswith(sqlite.MAGIC)


def _replace_sqlite(path: Path, scratch: Path) -> Path | None:
    live = sqlite.live_path()
    if live.exists() and live.samefile(path):
        raise InvalidInput(
            f"{path} is the database in use. To move it to PostgreSQL, set REMBRIC_DATABASE_URL."
        )
    draft = _private_copy(path, scratch)
    connection.close()
    parts = [live.with_name(live.name + suffix) for suffix in ("", "-wal", "-shm", "-journal")]
    kept = _keep_sqlite(parts) if live.exists() else None
    # SQLite would play the old database's log into the new one.
    for part in parts[1:]:
        part.unlink(missing_ok=True)
    files.move_durably(draft, live)
    return kept


def _keep_sqlite(parts: list[Path]) -> Path:
    try:
        return write_backup(Kind.REPLACED).path
    except Refusal:
        # What SQLite cannot read is kept byte for byte, for its recovery tools.
        folder: Path = settings.BACKUP_DIR / f"unreadable-{clock.now():%Y%m%dT%H%M%S.%fZ}"
        with files.drafting(folder) as scratch:
            for part in filter(Path.exists, parts):
                shutil.copyfile(part, scratch / part.name)
                files.move_durably(scratch / part.name, folder / part.name)
        return folder


def _replace_postgres(path: Path, scratch: Path, is_sqlite_file: bool) -> Path | None:
    if postgres.other_processes():
        raise Conflict("A server or a worker is using the database. Stop them on every machine.")
    tables = connection.introspection.table_names()
    if tables and ProjectCounter._meta.db_table not in tables:
        raise Conflict("REMBRIC_DATABASE_URL names a database with another program's tables.")
    kept = write_backup(Kind.REPLACED).path if tables else None
    if is_sqlite_file:
        relocation.copy_to_postgres(_private_copy(path, scratch))
    else:
        postgres.replace_with(path, scratch)
    return kept


def _private_copy(path: Path, scratch: Path) -> Path:
    draft = scratch / "rembric.sqlite3"
    try:
        sqlite.copy(path, draft)
    except sqlite3.Error as error:
        raise BackupFailed(f"Cannot copy {path} to {settings.DATA_DIR}: {error}.") from None
    return draft
