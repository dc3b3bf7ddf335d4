"""Decides which memories are worth showing. It detects a foreign topic, not a missing answer.

The numbers were measured for the default model; `python -m benchmarks quality` measures them again.
"""

from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from memories.search.columns import Floats, Mask

# The more memories there are, the closer the best of them comes to any text by chance.
_SIZES = np.log([10, 1_000])
_BARS = (0.30, 0.44)
_LENIENCY = 0.04  # Whoever searches on purpose would sooner see a doubtful match than none.
_STRONG_COVERAGE = 0.6
_FAINT_COSINE = 0.15
_SHARE_OF_BEST = 0.35
_STRICT_SHARE_OF_BEST = 0.7


@dataclass(frozen=True)
class Evidence:
    """By row: the signs that it is on the query's topic, whatever the other rows are."""

    cosine: Floats  # NaN without a vector.
    coverage: Floats
    rare_words: Floats
    identifier: Floats
    is_from_period: Mask  # The query asks for nothing but a period, and the row dates from it.

    @cached_property
    def relevance(self) -> Floats:
        rare_words = np.minimum(self.rare_words, 3)
        with_vector = np.fmax(self.cosine, 0) + 0.3 * self.coverage + 0.04 * rare_words
        without = 0.8 * self.coverage + 0.16 * rare_words
        either = np.where(np.isnan(self.cosine), without, with_vector)
        relevance: Floats = np.minimum(either + 0.25 * self.identifier, 1)
        return relevance


def holds_every_word(coverage: Floats) -> Mask:
    return coverage > 0.9999


def admit(evidence: Evidence, match: Floats, searched: int) -> Mask:
    """For a deliberate search: all that is near the best, if anything is on the topic."""
    has_words = evidence.coverage > 0
    on_topic = (
        (evidence.relevance >= _bar(searched) - _LENIENCY)
        | (evidence.coverage >= _STRONG_COVERAGE)
        | (has_words & np.isnan(evidence.cosine))
        | evidence.is_from_period
    )
    if not on_topic.any():
        return on_topic
    plausible = has_words | (evidence.cosine >= _FAINT_COSINE)
    near_best: Mask = plausible & (match >= _SHARE_OF_BEST * match.max())
    return near_best | holds_every_word(evidence.coverage) | evidence.is_from_period


def strict_bar(evidence: Evidence, searched: int) -> float:
    """The relevance that each memory needs itself, in recall that nobody asked for."""
    return max(_bar(searched), _STRICT_SHARE_OF_BEST * float(evidence.relevance.max(initial=0)))


def _bar(searched: int) -> float:
    return float(np.interp(np.log(max(1, searched)), _SIZES, _BARS))
