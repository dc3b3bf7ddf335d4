"""BM25, with its statistics taken from the searched projects and no others."""

import math
from itertools import accumulate, pairwise

import numpy as np
from django.utils.functional import cached_property

from memories.search.analysis import QueryTerms, telling_terms
from memories.search.columns import Floats, Rows, is_among
from memories.search.postings import Found, read_matches
from memories.search.scope import Scope

K1 = 0.7
B = 0.3
# Beyond this many times the mean, more length costs nothing: a long page must stay findable.
_LONGEST = 8
_MOST_TERMS = 48
# A word in all of three memories is not thereby common, so a small project counts as this large.
_FEWEST_MEMORIES = 30


def inverse_frequency(holders: int, size: int) -> float:
    return math.log1p((size - holders + 0.5) / (holders + 0.5))


def _present_holders(scope: Scope, found: list[Found], listed: list[int]) -> list[int]:
    """A deleted text must not show in any score."""
    rows = read_matches(found, scope.first_rows, list(range(len(listed)))).rows
    present = scope["present"].take(rows)
    spans = pairwise(accumulate(listed, initial=0))
    return [int(np.count_nonzero(present[start:end])) for start, end in spans]


class KeywordMatch:
    """A query's terms against a scope. The arrays that it gives are by row."""

    def __init__(self, scope: Scope, query: QueryTerms, most_terms: int = _MOST_TERMS) -> None:
        self._scope, self._query = scope, query
        terms = query.terms
        found = [snapshot.postings.find(terms) for snapshot in scope.snapshots]
        listed = [sum(counts) for counts in zip(*(each.sizes for each in found), strict=True)]
        holders = _present_holders(scope, found, listed) if scope.absent else listed
        size = max(scope.size - scope.absent, _FEWEST_MEMORIES)
        self.rarity = {
            term: inverse_frequency(count, size) for term, count in zip(terms, holders, strict=True)
        }
        self.unseen_rarity = inverse_frequency(0, size)

        # A long query keeps its rarest terms, which carry nearly all of the score.
        held = sorted((at for at, count in enumerate(holders) if count), key=holders.__getitem__)
        kept, dropped = held[:most_terms], {terms[at] for at in held[most_terms:]}
        self._matches = read_matches(found, scope.first_rows, kept)
        spans = pairwise(accumulate(self._matches.sizes, initial=0))
        self._spans = {terms[at]: slice(*span) for at, span in zip(kept, spans, strict=True)}

        # A word with parts is worth what they are.
        parts = (term for word in query.words for term in word.parts or [word.term])
        self._worth = {term: self.rarity[term] for term in parts if term not in dropped}
        self.total_worth = sum(self._worth.values()) or 1.0

    @property
    def weights(self) -> dict[int, float]:
        """By term, for picking the sentence that answers."""
        return {} if self._query.only_stop_words else self.rarity

    def bm25(self) -> Floats:
        rows, counts, _ = self._matches
        mean_length = self._scope.mean_length
        damping = self._scope["length"].take(rows)
        np.minimum(damping, _LONGEST * mean_length, out=damping)
        damping *= K1 * B / mean_length
        damping += K1 * (1 - B)
        damping += counts
        weights = self._for_each_match([self.rarity[term] * (K1 + 1) for term in self._spans])
        weights *= counts / damping
        return self._sum_by_row(weights)

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's words that a row holds, rare ones counting more."""
        shares = {term: worth / self.total_worth for term, worth in self._worth.items()}
        coverage = self._sum_by_row(self._for_each_match([shares.get(t, 0) for t in self._spans]))
        # A row that says `github` holds all of `GitHub`, though neither of its parts.
        for word in self._query.words:
            if word.parts and len(whole := self._holders(word.term)):
                for part in shares.keys() & set(word.parts):
                    coverage[whole[~is_among(whole, self._holders(part))]] += shares[part]
        return coverage

    def rare_words_held(self, rows: Rows) -> Floats:
        """What a row holds of the query, in words of the rarest kind."""
        return self.coverage[rows] * (self.total_worth / self.unseen_rarity)

    def identifier_held(self, rows: Rows) -> Floats:
        """From 0 to 1: how rare the rarest of the query's identifiers is that a row spells out."""
        rarest = np.zeros(len(rows))
        for term in self._spans.keys() & self._query.identifiers:
            holds = is_among(rows, self._holders(term))
            np.maximum(rarest, holds * (self.rarity[term] / self.unseen_rarity), out=rarest)
        return rarest

    def weight_of(self, word: str) -> float:
        """How much a word of the query tells the scope's memories apart."""
        # The model cuts up scripts without spaces in its own way.
        unknown = 0 if word.isascii() else self.unseen_rarity
        return max((self.rarity.get(term, unknown) for term in telling_terms(word)), default=0)

    def _holders(self, term: int) -> Rows:
        return self._matches.rows[self._spans.get(term, slice(0))]

    def _for_each_match(self, by_term: list[float]) -> Floats:
        return np.repeat(np.array(by_term, np.float32), self._matches.sizes)

    def _sum_by_row(self, weights: Floats) -> Floats:
        sums = np.zeros(self._scope.size, np.float32)
        np.add.at(sums, self._matches.rows, weights)
        return sums
