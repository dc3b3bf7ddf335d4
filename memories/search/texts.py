"""Reads a ranking of rows as one of whole texts, each with all of its passages."""

from typing import Any

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from memories.search.columns import Floats, Rows
from memories.search.encoder import Vector
from memories.search.ranking import Ranking
from memories.search.scope import Scope


class Texts:
    """`places` are in the ranking, one for each text. Arrays by text follow their order."""

    def __init__(self, scope: Scope, ranking: Ranking, places: Rows) -> None:
        self.scope, self.ranking, self.places = scope, ranking, places
        self._ranked = scope.at(ranking.rows)
        self.ids: list[str] = self._ranked["id"][places].astype(str).tolist()
        self.rows = scope.rows_of(self.ids)  # Of all their passages.
        self._passages = scope.at(self.rows)
        hashes = self._ranked["id_hash"][places]
        self._columns: dict[str, NDArray[Any]] = {}
        order = hashes.argsort()
        self._text_of_row = order[hashes[order].searchsorted(self._passages["id_hash"])]

    def __getitem__(self, column: str) -> NDArray[Any]:
        """Of each text's best passage."""
        if column not in self._columns:
            self._columns[column] = self._ranked[column][self.places]
        return self._columns[column]

    def largest(self, by_row: Floats) -> Floats:
        """By text, of values by `rows`."""
        largest = np.zeros(len(self.ids), np.float32)
        np.maximum.at(largest, self._text_of_row, by_row)
        return largest

    def likeness(self, vector: Vector | None) -> Floats:
        """The cosine with each text as a whole. NaN without vectors."""
        encoder = self.ranking.scorer.encoder
        if vector is None or encoder is None:
            return np.full(len(self.ids), np.nan, np.float32)
        return encoder.likeness(np.vecdot(self._vectors, vector))

    def best_vectors(self) -> Floats:
        """Of each text's best passage. All zeros without a vector."""
        rows = self.ranking.rows[self.places]
        order = rows.argsort()
        return self.scope.at(rows[order]).vectors()[order.argsort()]

    def passage_matches(self) -> dict[int, float]:
        """How well each passage matches, by its `part`."""
        scorer = self.ranking.scorer
        matches = np.add(*scorer.shares(self.rows, scorer.cosines(self.rows)))
        return dict(zip(self._passages["part"].tolist(), matches.tolist(), strict=True))

    @cached_property
    def _vectors(self) -> Floats:
        order = self._text_of_row.argsort(kind="stable")
        starts = self._text_of_row[order].searchsorted(np.arange(len(self.ids)))
        sums = np.add.reduceat(self._passages.vectors()[order], starts)
        lengths = np.sqrt(np.vecdot(sums, sums))[:, np.newaxis]
        vectors: Floats = sums / np.where(lengths > 0, lengths, np.float32("nan"))
        return vectors
