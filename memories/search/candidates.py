"""Finds the memories that a new one probably repeats or contradicts.

The numbers were measured for the default model; `python -m benchmarks quality` does it again.
"""

from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal

import numpy as np

from memories.models import IndexEntry, Memory
from memories.search import embedding
from memories.search.analysis import analyse_query
from memories.search.columns import Floats, Mask, Rows, best
from memories.search.corpus import WHOLE
from memories.search.encoder import Encoder, dequantise
from memories.search.entries import text_of
from memories.search.keywords import KeywordMatch
from memories.search.records import STATUS_CODES, load_memories, memory_scope
from memories.search.scope import Scope

_POOL = 100
_MOST_CANDIDATES = 25
_OPENING = 4_000  # The characters of a long memory that are compared.
_RAREST_TERMS = 16
_LONGEST_RATIO = 5

_SAME_MEANING = 0.9
_MEANING_AND_WORDS = 1.15  # The cosine plus the coverage.
_LEAST_COSINE = 0.6
_WORDS_ALONE = 0.55


@dataclass(frozen=True)
class Candidate:
    target: Memory
    similarity: float
    source: Literal["vec", "fts", "entity"]
    entity_value: str | None = None


def find_candidates(
    memory: Memory, indexing: Future[IndexEntry], *, exclude: Collection[str] = ()
) -> list[Candidate]:
    """Among the project's active memories, the most similar first."""
    encoder = embedding.ready_encoder()
    scope = memory_scope([memory.project], encoder)
    if not scope.size:
        return []
    allowed = (scope["status"] == STATUS_CODES["active"]) & scope["present"]
    allowed &= scope["part"] == WHOLE
    allowed[scope.rows_of([memory.id, *exclude])] = False
    words = KeywordMatch(scope, analyse_query(text_of(memory)[:_OPENING]), _RAREST_TERMS).coverage
    entry = indexing.result()  # As late as can be: the model is still at work on it.
    rows, cosines, coverage = _nearest(scope, allowed, words, entry, encoder)

    # A long page holds the words of many a short memory that it does not repeat.
    is_far_longer = scope.at(rows)["length"] > _LONGEST_RATIO * entry.length
    likely = _is_likely(cosines, np.where(is_far_longer, coverage / 2, coverage))
    similarity = np.minimum(np.where(np.isnan(cosines), coverage, cosines), 1)
    places = best(similarity * likely, _MOST_CANDIDATES).tolist()
    ids = {scope.id_at(int(rows[place])): place for place in places}
    candidates = [
        Candidate(target, float(similarity[ids[id]]), "vec" if cosines[ids[id]] > 0 else "fts")
        for id, target in load_memories([memory.project], list(ids)).items()
    ]
    return sorted(candidates, key=lambda each: (each.similarity, each.target.id), reverse=True)


def _nearest(
    scope: Scope, allowed: Mask, coverage: Floats, entry: IndexEntry, encoder: Encoder | None
) -> tuple[Rows, Floats, Floats]:
    if encoder is None or entry.vector is None or entry.model != encoder.fingerprint:
        rows = np.sort(best(coverage * allowed, _POOL))
        return rows, np.full(len(rows), np.nan), coverage[rows]
    vector = dequantise(bytes(entry.vector))
    rows = np.sort(best((coverage + scope.rough_cosines(vector)) * allowed, _POOL))
    [cosines] = encoder.likeness(scope.at(rows).cosines(vector[np.newaxis]))
    return rows, cosines, coverage[rows]


def _is_likely(cosines: Floats, coverage: Floats) -> Mask:
    """A shared topic gives a high cosine too. A shared claim also uses the same rare words."""
    return (
        (cosines >= _SAME_MEANING)
        | ((cosines >= _LEAST_COSINE) & (cosines + coverage >= _MEANING_AND_WORDS))
        | (np.isnan(cosines) & (coverage >= _WORDS_ALONE))
    )
