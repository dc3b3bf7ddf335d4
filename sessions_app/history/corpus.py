"""History as the search index reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
from django.db import connection

from memories.access import Actor
from memories.models import Project
from memories.search.analysis import ANALYSER_VERSION
from memories.search.columns import Floats
from memories.search.corpus import BATCH, Record, code_of, seconds
from memories.search.scope import Selection
from sessions_app.models import HistoryEntry, Passage
from sessions_app.prompts.authorship import Origin

KIND_CODES = {name: code for code, name in enumerate(HistoryEntry.Kind.values)}
ROLE_CODES = {name: code for code, name in enumerate(Passage.Role.values)}
ORIGIN_CODES = {name: code for code, name in enumerate(["", *Origin.values])}

_TRAITS = {"kind": "u1", "role": "u1", "origin": "u1", "automatic": "?"}

# An automatic summary repeats the openings of its session's exchanges, which say more.
_AUTOMATIC_SUMMARY = -0.3
_PROGRAMS_PROMPT = -0.1
_FILE_NAMES = -0.2


@dataclass(frozen=True)
class History:
    """What a project shares, or what one person has there. Nobody else's affects a score."""

    project_id: str
    owner_id: int | None

    @property
    def traits(self) -> dict[str, str]:
        return _TRAITS

    def read(self, after_revision: int, model: str) -> Iterator[list[Record]]:
        parameters: list[Any] = [model, ANALYSER_VERSION, self.project_id, after_revision]
        owner = [] if self.owner_id is None else [self.owner_id]
        with connection.cursor() as cursor:
            cursor.execute(_statement(bool(owner)), parameters + owner)
            while rows := cursor.fetchmany(BATCH):
                yield [Record._make((*row[:8], row[8:])) for row in rows]


def corpora_of(actor: Actor, project: Project) -> list[History]:
    actor.require_read(project)
    owners = dict.fromkeys([None, actor.keyboard_person_id])
    return [History(project.id, owner_id) for owner_id in owners]


def standing(rows: Selection, now: datetime) -> Floats:
    is_summary = rows["kind"] == KIND_CODES[HistoryEntry.Kind.SUMMARY]
    share = np.zeros(len(is_summary), np.float32)
    share[(rows["origin"] >= ORIGIN_CODES[Origin.NOTIFICATION]) | rows["automatic"]] = (
        _PROGRAMS_PROMPT
    )
    share[is_summary & rows["automatic"]] = _AUTOMATIC_SUMMARY
    share[rows["role"] == ROLE_CODES[Passage.Role.FILES]] = _FILE_NAMES
    return share


@cache
def _statement(has_owner: bool) -> str:
    """The `+ 0` keeps the database from starting at an index that every passage is in."""
    occurred = seconds("e.occurred_at")
    return f"""
        SELECT e.id, p.id, e.session_id, {occurred}, {occurred},
            CASE WHEN p.model = %s THEN p.vector END, p.terms, p.length,
            {code_of("e.kind", KIND_CODES)}, {code_of("p.role", ROLE_CODES)},
            {code_of("e.origin", ORIGIN_CODES)}, e.is_automatic
        FROM {HistoryEntry._meta.db_table} e JOIN {Passage._meta.db_table} p ON p.entry_id = e.id
        WHERE p.analyser + 0 = %s AND e.project_id = %s AND e.revision > %s
            AND e.owner_id {"= %s" if has_owner else "IS NULL"}
    """
