"""Taking memory out. Each format is a generator of text, read from one moment of the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.db import connection, transaction

from memories import journal
from memories.transactions import writing
from rembric.transfer.exports import jsonl, readable
from rembric.transfer.exports.scope import Scope, scope_of

__all__ = ["FORMATS", "Scope", "export", "scope_of"]

FORMATS = {"jsonl": jsonl.lines, "markdown": readable.markdown, "csv": readable.spreadsheet}


def export(scope: Scope, format: str, file: IO[str]) -> None:
    with writing():
        changes = [
            journal.change("export", project.id, {}, {"format": format})
            for project in scope.projects
        ]
        action = "export_everyone" if scope.everyone else "export"
        journal.record(scope.actor, action, None, changes, undoable=False)
    with _one_moment():
        file.writelines(FORMATS[format](scope))


@contextmanager
def _one_moment() -> Iterator[None]:
    """A transaction that only reads, and so holds up no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
