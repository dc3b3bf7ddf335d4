"""How much room the database takes."""

from typing import NamedTuple

from django.db import OperationalError, connection

from memories.lib.sql import fetch_rows, fetch_value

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
        size = fetch_value("SELECT pg_database_size(current_database())")
        return DatabaseSize("PostgreSQL", size, None)
    [(size, free)] = fetch_rows(
        "SELECT page_count * page_size, freelist_count * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    return DatabaseSize("SQLite", size, free)


def table_sizes() -> list[TableSize]:
    """Each table that has rows, with its indexes, the largest first. It reads all of them."""
    try:
        sizes = dict(
            fetch_rows(_SQLITE_SIZES if connection.vendor == "sqlite" else _POSTGRES_SIZES)
        )
    except OperationalError:  # SQLite can be built without dbstat.
        sizes = {}
    quote = connection.ops.quote_name
    tables = [
        TableSize(name, fetch_value(f"SELECT COUNT(*) FROM {quote(name)}"), sizes.get(name))
        for name in connection.introspection.django_table_names(only_existing=True)
    ]
    filled = (table for table in tables if table.rows)
    return sorted(filled, key=lambda table: (table.size or 0, table.rows), reverse=True)
