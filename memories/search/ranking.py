"""Orders the rows of some snapshots by keywords and meaning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memories.search.analysis import QueryTerms
from memories.search.columns import Mask, best
from memories.search.encoder import Vector
from memories.search.keywords import score_keywords
from memories.search.snapshot import Snapshot


class Ranked(NamedTuple):
    id: str
    score: float


def rank(
    snapshots: Sequence[Snapshot], allowed: Sequence[Mask], terms: QueryTerms, vector: Vector | None
) -> list[Ranked]:
    ranked = []
    for snapshot, mask, scores in zip(
        snapshots, allowed, score_keywords(snapshots, terms), strict=True
    ):
        rows = best(scores.bm25 * mask, 400)
        fused = scores.bm25 / (scores.bm25.max(initial=0) or 1)
        if vector is not None:
            rows = np.union1d(rows, snapshot.vectors.nearest(vector, mask, 400))
            fused[rows] += np.nan_to_num(snapshot.vectors.cosines(vector, rows))
        ranked += [Ranked(snapshot.id_at(row), float(fused[row])) for row in rows]
    return sorted(ranked, key=lambda each: (each.score, each.id), reverse=True)
