"""How much room the database takes."""

from typing import Any, NamedTuple

from django.db import OperationalError, connection

_SQLITE_SIZES = """
    SELECT tbl_name, SUM(pgsize) FROM dbstat('main', 1) JOIN sqlite_master USING (name)
    GROUP BY tbl_name
"""
_POSTGRES_SIZES = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"


class DatabaseSize(NamedTuple):
    engine: str
    size: int
    reclaimable: int | None


class TableSize(NamedTuple):
    name: str
    rows: int
    size: int | None


def database_size() -> DatabaseSize:
    if connection.vendor != "sqlite":
        return DatabaseSize(
            "PostgreSQL", _number("SELECT pg_database_size(current_database())"), None
        )
    page = _number("PRAGMA page_size")
    return DatabaseSize(
        "SQLite", page * _number("PRAGMA page_count"), page * _number("PRAGMA freelist_count")
    )


def table_sizes() -> list[TableSize]:
    """Each table that has rows, with its indexes, the largest first. It reads all of them."""
    try:
        sizes = dict(_rows(_SQLITE_SIZES if connection.vendor == "sqlite" else _POSTGRES_SIZES))
    except OperationalError:  # SQLite can be built without dbstat.
        sizes = {}
    quote = connection.ops.quote_name
    tables = [
        TableSize(name, _number(f"SELECT COUNT(*) FROM {quote(name)}"), sizes.get(name))
        for name in connection.introspection.django_table_names(only_existing=True)
    ]
    filled = (table for table in tables if table.rows)
    return sorted(filled, key=lambda table: (table.size or 0, table.rows), reverse=True)


def _number(sql: str) -> int:
    return int(_rows(sql)[0][0])


def _rows(sql: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())
