"""Reads what the index needs of each memory, quickly: no text, no models and no datetimes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from django.db import connection

from memories.models import IndexEntry, Memory, Project
from memories.search.analysis import ANALYSER_VERSION
from memories.search.entries import pack_terms
from memories.sql import among, select_objects

_BATCH = 2_500  # Larger batches leave the process holding more memory after a load.
_STALE_BATCH = 500

_SECONDS = {
    "sqlite": "round((julianday({}) - 2440587.5) * 86400, 3)",
    "postgresql": "round(extract(epoch FROM {}), 3)::float8",
}


class Record(NamedTuple):
    id: str
    type: str
    session_id: str | None
    created: float
    occurred: float
    status: str
    confirmations: int
    usefulness: float
    refuted: bool
    review_after: float | None
    vector: bytes | None
    terms: bytes
    length: int


def read_records(project_id: str, after_revision: int, model: str) -> Iterator[list[Record]]:
    """The memories stamped since a revision, in batches, as one statement saw them.

    Every save runs this, and the ORM would take ten times as long to build it as it takes to run.
    """
    seconds = _SECONDS[connection.vendor].format
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            SELECT m.id, m.type, m.session_id, {seconds("m.created_at")},
                {seconds("coalesce(m.occurred_at, m.created_at)")},
                m.status, m.confirmation_count, m.usefulness, m.refuted_at IS NOT NULL,
                {seconds("m.review_after")},
                CASE WHEN e.model = %s THEN e.vector END,
                CASE WHEN e.analyser = %s THEN e.terms END, e.length
            FROM {Memory._meta.db_table} m
            LEFT JOIN {IndexEntry._meta.db_table} e ON e.memory_id = m.id
            WHERE m.project_id = %s AND m.revision > %s
            """,
            [model, ANALYSER_VERSION, project_id, after_revision],
        )
        while rows := cursor.fetchmany(_BATCH):
            yield _with_current_terms(rows)


def load_memories(projects: Sequence[Project], ids: list[str]) -> dict[str, Memory]:
    """By id, each with its project at hand. One that was purged meanwhile is missing."""
    by_id = {project.id: project for project in projects}
    memories = select_objects(Memory, among("id", ids), ids) if ids else []
    for memory in memories:
        Memory.project.field.set_cached_value(memory, by_id[memory.project_id])
    return {memory.id: memory for memory in memories}


def _with_current_terms(rows: list[tuple[Any, ...]]) -> list[Record]:
    """Analyses the memories whose entries the backlog has yet to make or renew."""
    records = {row[0]: Record._make(row) for row in rows}
    stale = iter([record.id for record in records.values() if record.terms is None])
    while ids := list(islice(stale, _STALE_BATCH)):
        memories = Memory.objects.only("title", "content", "tags", "topic_key").in_bulk(ids)
        for id in ids:
            terms, length = pack_terms(memories[id]) if id in memories else (b"", 0)
            records[id] = records[id]._replace(terms=terms, length=length)
    return list(records.values())
