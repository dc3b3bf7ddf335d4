"""Copies a SQLite database into PostgreSQL, row for row."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import DataError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader

from rembric.storage import schema
from rembric.transfer.backups import postgres, sqlite
from rembric.transfer.backups.files import BackupFailed


def copy_to_postgres(draft: Path) -> None:
    """Replaces every table in one transaction. It may change `draft`, alone in its folder."""
    _upgrade(draft)
    every_model = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    ]
    tables = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in every_model)
    with (
        closing(sqlite.open_read_only(draft)) as source,
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        cursor.execute(postgres.drop_tables_statement())
        schema.create(MigrationLoader(None))
        # That has made content types and permissions, under other ids than the source's.
        connection.check_constraints()
        cursor.execute(f"TRUNCATE {tables}")
        for model in every_model:
            _copy_table(source, model)
        for statement in connection.ops.sequence_reset_sql(no_style(), every_model):
            cursor.execute(statement)
        cursor.execute(f"ANALYZE {tables}")


def _upgrade(draft: Path) -> None:
    """In another process, because migrations that move data use the default database."""
    settings = {
        "REMBRIC_DATA_DIR": str(draft.parent),
        "REMBRIC_DATABASE_URL": "",
        "REMBRIC_BACKUP_BEFORE_UPGRADE": "false",
    }
    done = subprocess.run(
        [sys.executable, "-P", "-m", "rembric", "manage", "migrate", "--skip-checks"],
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise BackupFailed(f"The SQLite database could not be upgraded: {cause}")


def _copy_table(source: sqlite3.Connection, model: type[models.Model]) -> None:
    """PostgreSQL reads Django's SQLite spellings of times, booleans, JSON and UUIDs as they are."""
    quote = connection.ops.quote_name
    table = quote(model._meta.db_table)
    columns = ", ".join(quote(str(field.column)) for field in model._meta.local_concrete_fields)
    try:
        with (
            connection.wrap_database_errors,
            connection.cursor() as cursor,
            cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy,
        ):
            for row in source.execute(f"SELECT {columns} FROM {table}"):
                copy.write_row(row)
    except DataError as error:
        cause = str(error).partition("\n")[0]
        raise BackupFailed(
            f"PostgreSQL refused a row of {table}: {cause}. Nothing changed."
        ) from None
