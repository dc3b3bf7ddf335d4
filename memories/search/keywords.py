"""BM25, with its statistics taken from the searched projects and no others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memories.search.analysis import QueryTerms
from memories.search.columns import Floats
from memories.search.postings import Matches
from memories.search.snapshot import Snapshot

K1 = 0.9
B = 0.4
# Beyond this many times the mean, more length costs nothing: a long page must stay findable.
_LONGEST = 8
# A long query keeps its rarest terms, which carry nearly all of the score.
_MOST_TERMS = 64


class KeywordScores(NamedTuple):
    """By row of one project."""

    bm25: Floats
    coverage: Floats  # The share of the query's words that the row holds, rare ones counting more.


def score_keywords(snapshots: Sequence[Snapshot], query: QueryTerms) -> list[KeywordScores]:
    terms = query.terms
    matches = [snapshot.postings.find(terms) for snapshot in snapshots]
    size = sum(snapshot.size for snapshot in snapshots)
    mean_length = max(1, sum(snapshot.total_length for snapshot in snapshots) / size)
    rarity = inverse_frequency(sum(each.sizes for each in matches), size)
    places = {term: place for place, term in enumerate(terms)}
    shares = _shares(query, places, rarity)
    return [
        KeywordScores(
            _bm25(snapshot, found, rarity, mean_length),
            _coverage(snapshot, found, query, places, shares),
        )
        for snapshot, found in zip(snapshots, matches, strict=True)
    ]


def inverse_frequency(holders: object, size: int) -> Floats:
    counts = np.asarray(holders)
    rarity: Floats = np.log1p((size - counts + 0.5) / (counts + 0.5))
    return rarity


def _bm25(snapshot: Snapshot, found: Matches, rarity: Floats, mean_length: float) -> Floats:
    lengths = np.minimum(snapshot["length"].take(found.rows), _LONGEST * mean_length)
    saturation = found.counts / (found.counts + K1 * (1 - B) + lengths * (K1 * B / mean_length))
    weights = np.repeat(rarity * (K1 + 1), found.sizes) * saturation
    return np.bincount(found.rows, weights, snapshot.size).astype(np.float64, copy=False)


def _shares(query: QueryTerms, places: dict[int, int], rarity: Floats) -> Floats:
    """What each term is worth towards coverage. A word with parts is worth what they are."""
    shares = np.zeros(len(places))
    counted = [places[term] for word in query.words for term in word.parts or [word.term]]
    shares[counted] = rarity[counted]
    return shares / (shares.sum() or 1)


def _coverage(
    snapshot: Snapshot, found: Matches, query: QueryTerms, places: dict[int, int], shares: Floats
) -> Floats:
    coverage = np.bincount(found.rows, np.repeat(shares, found.sizes), snapshot.size)
    coverage = coverage.astype(np.float64, copy=False)
    ends = np.cumsum(found.sizes).tolist()
    holders = [found.rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    # A row that says `github` holds all of `GitHub`, though neither of its parts.
    for word in query.words:
        whole = holders[places[word.term]]
        for part in set(word.parts) if len(whole) else ():
            of_part = holders[places[part]]
            lacking = of_part.searchsorted(whole) == of_part.searchsorted(whole, "right")
            coverage[whole[lacking]] += shares[places[part]]
    return coverage
