"""Reads what the index needs of each memory, quickly: no text, no models and no datetimes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from django.db import connection

from memories.lib.sql import among, select_objects
from memories.models import IndexEntry, Memory, MemoryPassage, Project
from memories.search.analysis import ANALYSER_VERSION
from memories.search.corpus import BATCH, WHOLE, Record, code_of, seconds
from memories.search.encoder import Encoder
from memories.search.entries import pack_terms
from memories.search.index import current_snapshots
from memories.search.scope import Scope

TYPE_CODES = {name: code for code, name in enumerate(Memory.Type.values)}
STATUS_CODES = {name: code for code, name in enumerate(Memory.Status.values)}

_TRAITS = {
    "type": "u1",
    "status": "u1",
    "confirmations": "u4",
    "usefulness": "f4",
    "refuted": "?",
    "review_after": "f8",
}
_NEVER = 1e18
_STALE_BATCH = 500


@dataclass(frozen=True)
class Memories:
    """A project's memories. Each has a row, and a long one also has a row for each passage."""

    project_id: str

    @property
    def traits(self) -> dict[str, str]:
        return _TRAITS

    def read(self, after_revision: int, model: str) -> Iterator[list[Record]]:
        """Every save runs this, and the ORM would take ten times as long to build it as to run."""
        with connection.cursor() as cursor:
            parameters: list[Any] = [model, ANALYSER_VERSION, self.project_id, after_revision]
            cursor.execute(_statement(), parameters * 2)
            while rows := cursor.fetchmany(BATCH):
                yield _with_current_terms(rows)


def memory_scope(projects: Sequence[Project], encoder: Encoder | None) -> Scope:
    return Scope(current_snapshots([Memories(project.id) for project in projects], encoder))


def load_memories(projects: Sequence[Project], ids: list[str]) -> dict[str, Memory]:
    """By id, each with its project at hand. One that was purged meanwhile is missing."""
    by_id = {project.id: project for project in projects}
    memories = select_objects(Memory, among("id", ids), ids) if ids else []
    for memory in memories:
        Memory.project.field.set_cached_value(memory, by_id[memory.project_id])
    return {memory.id: memory for memory in memories}


@cache
def _statement() -> str:
    def select(part: object, join: str) -> str:
        return f"""
            SELECT m.id, {part}, m.session_id, {seconds("m.created_at")},
                {seconds("coalesce(m.occurred_at, m.created_at)")},
                CASE WHEN e.model = %s THEN e.vector END,
                CASE WHEN e.analyser = %s THEN e.terms END, e.length,
                {code_of("m.type", TYPE_CODES)}, {code_of("m.status", STATUS_CODES)},
                m.confirmation_count, m.usefulness, m.refuted_at IS NOT NULL,
                coalesce({seconds("m.review_after")}, {_NEVER})
            FROM {Memory._meta.db_table} m {join}
            WHERE m.project_id = %s AND m.revision > %s
        """

    whole = select(WHOLE, f"LEFT JOIN {IndexEntry._meta.db_table} e ON e.memory_id = m.id")
    passages = select("e.number", f"JOIN {MemoryPassage._meta.db_table} e ON e.entry_id = m.id")
    return f"{whole} UNION ALL {passages}"


def _with_current_terms(rows: list[tuple[Any, ...]]) -> list[Record]:
    """Analyses the memories whose entries the backlog has yet to make or renew.

    Their passages wait for it, since the whole text holds all of their words.
    """
    records = [Record._make((*row[:8], row[8:])) for row in rows]
    stale = (each for each in records if each.terms is None and each.part == WHOLE)
    current = [each for each in records if each.terms is not None]
    while batch := list(islice(stale, _STALE_BATCH)):
        texts = Memory.objects.only("title", "content", "tags", "topic_key")
        memories = texts.in_bulk([record.id for record in batch])
        for record in batch:
            terms, length = pack_terms(memories[record.id]) if record.id in memories else (b"", 0)
            current.append(record._replace(terms=terms, length=length))
    return current
