"""Finds the one row whose id starts with what a person typed."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet

from memories.errors import Conflict, InvalidInput, NotFound

SHORTEST = 4
_NAMED = 5


def find(prefix: str, kinds: Mapping[str, QuerySet[Any]], where: str = "") -> tuple[str, Any]:
    """The row, and the name of its kind. A whole id outranks those that it begins."""
    if len(prefix) < SHORTEST:
        raise InvalidInput(f"Give at least {SHORTEST} characters of the id.")
    begins = Q(pk__startswith=prefix) | Q(pk__startswith=prefix.upper())
    found = [
        (kind, row)
        for kind, rows in kinds.items()
        for row in rows.filter(begins).order_by("pk")[: _NAMED + 1]
    ]
    found = [(kind, row) for kind, row in found if row.pk == prefix] or found
    if not found:
        raise NotFound(f"No id starts with {prefix}{where}.")
    if len({row.pk for _, row in found}) > 1:
        ids = ", ".join(row.pk for _, row in found[:_NAMED]) + ", …" * (len(found) > _NAMED)
        raise Conflict(f"Several ids start with {prefix}: {ids}.", code="ambiguous_id")
    return found[0]
