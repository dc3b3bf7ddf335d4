"""Plain SQL, for what the ORM cannot ask and the few reads of every search, save and recall.

The ORM takes several times as long to build each of those as the database takes to run it.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

M = TypeVar("M", bound=models.Model)


class _Plan(NamedTuple):
    select: str
    converters: list[tuple[int, Callable[..., Any], Any]]


def fetch_rows(sql: str, params: Sequence[Any] | None = None) -> list[Any]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def fetch_value(sql: str, params: Sequence[Any] | None = None) -> Any:
    return fetch_rows(sql, params)[0][0]


def among(column: str, values: Collection[object]) -> str:
    """A condition that takes the values as its parameters."""
    return f"{column} IN ({', '.join(['%s'] * len(values)) or 'NULL'})"


def select_values(
    model: type[models.Model], fields: tuple[str, ...], where: str, params: Sequence[Any]
) -> list[list[Any]]:
    """Like `values_list`. `where` is SQL, and must hold nothing that came from a user."""
    plan, connection = _plan(model, fields), connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        cursor.execute(f"{plan.select} WHERE {where}", params)
        rows = list(map(list, cursor.fetchall()))
    for place, convert, column in plan.converters:
        for row in rows:
            if row[place] is not None:
                row[place] = convert(row[place], column, connection)
    return rows


def select_objects(model: type[M], where: str, params: Sequence[Any]) -> list[M]:
    fields = _all_fields(model)
    rows = select_values(model, fields, where, params)
    return [model.from_db(DEFAULT_DB_ALIAS, fields, row) for row in rows]


def select_object(model: type[M], where: str, params: Sequence[Any]) -> M | None:
    """For a condition that at most one row meets."""
    return next(iter(select_objects(model, where, params)), None)


@cache
def _all_fields(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


@cache
def _plan(model: type[models.Model], names: tuple[str, ...]) -> _Plan:
    connection, table = connections[DEFAULT_DB_ALIAS], model._meta.db_table
    fields = {field.attname: field for field in model._meta.concrete_fields}
    columns = [fields[name].get_col(table) for name in names]
    converters = [
        (place, convert, column)
        for place, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
    listed = ", ".join(connection.ops.quote_name(str(fields[name].column)) for name in names)
    return _Plan(f"SELECT {listed} FROM {table}", converters)
