"""Dumps of a PostgreSQL database, made and read by PostgreSQL's own programs."""

import os
import re
import subprocess
from pathlib import Path

from django.db import connection

from memories.lib.sql import fetch_rows, fetch_value
from rembric.models import UploadPiece
from rembric.transfer.backups.files import BackupFailed, damaged

SUFFIX = ".dump"
MAGIC = b"PGDMP"
_HEADER_BYTES = 4_096
PORTABLE = ("--no-owner", "--no-privileges", "--no-comments")


class ProgramFailed(BackupFailed):
    pass


def write_snapshot(target: Path) -> None:
    schema = connection.ops.quote_name(fetch_value("SELECT current_schema()"))
    options = ["--format=custom", f"--schema={schema}", f"--file={target}", *PORTABLE]
    uploads = f"--exclude-table-data={schema}.{UploadPiece._meta.db_table}"
    _run("pg_dump", *options, uploads, connected=True)


def verify(path: Path) -> set[tuple[str, str]]:
    """Reads the whole file. Returns the migrations that it has had."""
    source = str(path.absolute())
    try:
        _run("pg_restore", f"--file={os.devnull}", source)
        rows = _run("pg_restore", "--data-only", "--table=django_migrations", "--file=-", source)
    except ProgramFailed as error:
        if "unsupported version" in error.message:
            raise BackupFailed(f"A newer pg_dump wrote {path}. Install that version.") from None
        raise damaged(path, error.message.rstrip(".")) from None
    return set(re.findall(r"^\d+\t(\w+)\t(\w+)\t", rows, re.MULTILINE))


def replace_with(dump: Path, scratch: Path) -> None:
    """In one transaction, so a failure leaves the database as it was."""
    script, schema = scratch / "restore.sql", fetch_value("SELECT current_schema()")
    _run("pg_restore", f"--file={script}", f"--schema={schema}", *PORTABLE, str(dump.absolute()))
    drop_newer_settings(script)
    # `pg_restore --clean` would leave the tables that a later release has added.
    _run(
        "psql",
        *("--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1"),
        f"--command={drop_tables_statement()}",
        f"--file={script}",
        # A dump of another schema restores nothing, and must not be committed.
        f"--command=SELECT count(*) FROM {connection.ops.quote_name(schema)}.django_migrations",
        connected=True,
    )


def drop_newer_settings(script: Path) -> None:
    """A newer client opens its script with settings that an older server refuses."""
    known = {name.lower().encode() for (name,) in fetch_rows("SELECT name FROM pg_settings")}

    def kept(setting: re.Match[bytes]) -> bytes:
        return setting[0] if setting[1].lower() in known else b" " * len(setting[0])

    with script.open("r+b") as file:
        header = file.read(_HEADER_BYTES).partition(b"\nCREATE ")[0]
        file.seek(0)
        file.write(re.sub(rb"(?m)^SET (\w+) = .*;$", kept, header))


def drop_tables_statement() -> str:
    tables = fetch_value(
        "SELECT string_agg(format('%I.%I', schemaname, tablename), ', ') FROM pg_tables "
        "WHERE schemaname = current_schema()"
    )
    return f"DROP TABLE {tables} CASCADE" if tables else "SELECT 1"


def other_processes() -> int:
    """Connections that other Rembric processes, on any machine, have to this database."""
    own = connection.settings_dict["OPTIONS"]["application_name"]
    count: int = fetch_value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND application_name LIKE 'rembric-%%' AND application_name <> %s",
        [own],
    )
    return count


def _run(program: str, *arguments: str, connected: bool = False) -> str:
    command, environment = [program, *arguments], dict(os.environ)
    if connected:
        from psycopg.conninfo import make_conninfo

        given = connection.get_connection_params()
        parameters = {key: value for key, value in given.items() if isinstance(value, str | int)}
        # Every user of the machine can read a command line.
        if password := parameters.pop("password", None):
            environment["PGPASSWORD"] = str(password)
        command += ["--no-password", f"--dbname={make_conninfo('', **parameters)}"]
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise BackupFailed(
            f"{program} is not on the PATH. Install PostgreSQL's client programs "
            "(postgresql-client on Debian), in the server's version or a later one."
        ) from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[0])
        raise ProgramFailed(f"{program} failed: {cause.rpartition('error: ')[2].rstrip('.')}.")
    return done.stdout.decode(errors="replace")
