"""Finds the memories that a new one probably repeats or contradicts."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from memories.models import IndexEntry, Memory
from memories.search.analysis import analyse_query
from memories.search.columns import best
from memories.search.entries import text_of
from memories.search.index import current_snapshots
from memories.search.keywords import score_keywords
from memories.search.snapshot import STATUS_CODES


@dataclass(frozen=True)
class Candidate:
    target: Memory
    similarity: float
    source: Literal["vec", "fts", "entity"]
    entity_value: str | None = None


def find_candidates(
    memory: Memory, entry: IndexEntry, *, exclude: Collection[str] = ()
) -> list[Candidate]:
    [snapshot] = current_snapshots([memory.project], None)
    if not snapshot.size:
        return []
    [scores] = score_keywords([snapshot], analyse_query(text_of(memory)))
    coverage = scores.coverage * (snapshot["status"] == STATUS_CODES["active"])
    found = {snapshot.id_at(row): min(1, float(coverage[row])) for row in best(coverage, 20, 0.55)}
    targets = Memory.objects.filter(id__in=found.keys() - set(exclude))
    candidates = [Candidate(target, found[target.id], "fts") for target in targets]
    return sorted(candidates, key=lambda candidate: -candidate.similarity)
