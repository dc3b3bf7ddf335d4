"""Orders texts by keywords, meaning, time, context and standing. docs/search.md says why."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memories import clock
from memories.search import embedding
from memories.search.analysis import analyse_query
from memories.search.chatter import asks_about_anything
from memories.search.columns import Floats, Mask, Rows, best, is_among
from memories.search.context import find_pulls
from memories.search.encoder import Encoder, Reading
from memories.search.gate import Evidence, holds_every_word
from memories.search.keywords import KeywordMatch
from memories.search.periods import closeness, periods_in
from memories.search.scope import Scope, Selection

# The weights are beside a cosine's, which is 1.
_KEYWORDS = 0.37
_KEYWORDS_ALONE = 0.8  # For a memory that has no vector.
_PERIOD = 0.35
# The best keyword match earns the full weight only if it has this share of the query's worth.
_GOOD_KEYWORD_MATCH = 0.3

# How many rows get exact scores. It does not depend on the page, so pages never overlap.
_POOL = 250
_ROWS_PER_PLACE = 400


# What a row's standing adds to its match, as a share of that match.
Standing = Callable[[Selection, datetime], Floats]


class Probe:
    """A text to search for. The model reads it once, and begins at once, on another core."""

    def __init__(self, text: str) -> None:
        self.text, self.now = text, clock.now()
        self.encoder: Encoder | None = embedding.ready_encoder()
        self._reading = embedding.meanwhile(self._read) if self.encoder and text else None

    @property
    def reading(self) -> Reading | None:
        return self._reading.result() if self._reading else None

    def _read(self) -> Reading | None:
        with embedding.tolerating_failure():
            return self.encoder.read_query(self.text) if self.encoder else None
        return None


class Ranking(NamedTuple):
    """Equally long arrays, by ascending row. A row's score is the sum of its four shares."""

    rows: Rows
    keyword: Floats
    vector: Floats
    context: Floats  # From the period that the query names, and from neighbouring saves.
    boost: Floats
    evidence: Evidence
    scorer: "Scorer"

    @property
    def match(self) -> Floats:
        return self.keyword + self.vector + self.context

    def best_first(self, scope: Scope) -> Rows:
        """Places in the ranking. Of equal scores, the newer text's comes first."""
        return np.lexsort((scope.at(self.rows)["created"], self.match + self.boost))[::-1]


def rank(scope: Scope, allowed: Mask, probe: Probe, standing: Standing) -> Ranking:
    """The allowed rows that match best, and their neighbours."""
    scorer = Scorer(scope, allowed, probe)
    rows = scorer.shortlist()
    cosines = scorer.cosines(rows)
    pulls = find_pulls(scope, allowed, rows, np.add(*scorer.shares(rows, cosines)))

    if len(added := pulls.involved[~is_among(pulls.involved, rows)]):
        order = (rows := np.concatenate([rows, added])).argsort()
        rows, cosines = rows[order], np.hstack([cosines, scorer.cosines(added)])[:, order]
    keyword, vector = scorer.shares(rows, cosines)
    context = pulls.lift(rows, keyword + vector) + _PERIOD * scorer.nearness(rows)
    share = standing(scope.at(rows), probe.now)
    # What a memory borrowed from its context can be lost, but earns nothing more.
    boost = share * (keyword + vector + context * (share < 0))
    evidence = scorer.evidence(rows, cosines[0])
    return Ranking(rows, keyword, vector, context, boost, evidence, scorer)


class _Wording:
    """How each row matches the query's words, and any period that they name."""

    def __init__(self, scope: Scope, allowed: Mask, text: str, now: datetime) -> None:
        self.keywords = KeywordMatch(scope, analyse_query(text))
        self.bm25 = self.keywords.bm25()
        self.bm25 *= allowed
        self.bm25_scale = max(self.bm25.max(), _GOOD_KEYWORD_MATCH * self.keywords.total_worth)
        self.bm25 /= self.bm25_scale

        periods, rest = periods_in(text, now)
        self.closeness = closeness(scope["occurred"], periods) if periods else None
        self.asks_for_period = bool(periods) and asks_about_anything(rest)

        self.rough_match = _KEYWORDS * self.bm25
        self.rough_match += holds_every_word(self.keywords.coverage)
        if self.closeness is not None:
            self.rough_match += _PERIOD * self.closeness


class Scorer:
    """Scores any rows of the scope."""

    def __init__(self, scope: Scope, allowed: Mask, probe: Probe) -> None:
        self.scope, self.allowed, self.encoder = scope, allowed, probe.encoder
        self.wording = _Wording(scope, allowed, probe.text, probe.now)
        self.vectors: Floats | None = None
        if reading := probe.reading:
            with embedding.tolerating_failure():
                self.vectors = np.array(reading.vectors(self.wording.keywords.weight_of))

    @property
    def keywords(self) -> KeywordMatch:
        return self.wording.keywords

    def plain_bm25(self, rows: Rows) -> Floats:
        return self.wording.bm25[rows] * self.wording.bm25_scale

    def shortlist(self) -> Rows:
        size = max(_POOL, self.scope.size // _ROWS_PER_PLACE)
        if self.scope.size <= size:
            return np.flatnonzero(self.allowed)
        rough = self.wording.rough_match
        if self.vectors is not None:
            rough = rough + self.scope.rough_cosines(self.vectors[1])
        return np.sort(best(rough * self.allowed, size))

    def cosines(self, rows: Rows) -> Floats:
        """With the plain vector, then with the focused one."""
        if self.encoder is None or self.vectors is None:
            return np.full((2, len(rows)), np.nan, np.float32)
        return self.encoder.likeness(self.scope.at(rows).cosines(self.vectors))

    def shares(self, rows: Rows, cosines: Floats) -> tuple[Floats, Floats]:
        weights = np.where(np.isnan(cosines[1]), np.float32(_KEYWORDS_ALONE), np.float32(_KEYWORDS))
        return weights * self.wording.bm25[rows], np.fmax(cosines[1], 0)

    def nearness(self, rows: Rows) -> Floats:
        by_row = self.wording.closeness
        return np.zeros(len(rows), np.float32) if by_row is None else by_row[rows]

    def evidence(self, rows: Rows, cosines: Floats) -> Evidence:
        keywords = self.wording.keywords
        return Evidence(
            cosine=cosines,
            coverage=keywords.coverage[rows],
            rare_words=keywords.rare_words_held(rows),
            identifier=keywords.identifier_held(rows),
            is_from_period=(self.nearness(rows) == 1) & self.wording.asks_for_period,
        )
