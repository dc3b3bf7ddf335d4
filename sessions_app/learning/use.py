"""Tells whether an agent used a memory. `make bench ARGS=real` checks it on real replies."""

import re
from functools import lru_cache
from itertools import pairwise

from memories.search.analysis import analyse_query, count_terms, telling_terms

_ENOUGH = 3
_IDENTIFIER = 2  # What one counts for, beside a word.
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s")


def shows_use(shown: str, known: str, said: str) -> bool | None:
    """`known` is what the agent had anyway, such as the prompt. None when there is no telling.

    A reply takes one point from a memory, so a share of all its words would ask too much. And a
    long reply holds many of them by chance, so they count only within one sentence.
    """
    given = count_terms(known)[0].keys()
    words = telling_terms(shown)
    own = set(words) - given
    if not own:
        return None
    sentences, everything = _read(said)
    together = max(len(own.intersection(each)) for each in sentences)
    phrases = {pair for pair in pairwise(words) if not own.isdisjoint(pair)}
    phrases &= {pair for each in sentences for pair in pairwise(each)}
    identifiers = (set(analyse_query(shown).identifiers) - given) & everything
    signs = together + len(phrases) + _IDENTIFIER * len(identifiers)
    return signs >= min(_ENOUGH, len(own) // 3 + 1)


@lru_cache(maxsize=1)
def _read(said: str) -> tuple[list[list[int]], set[int]]:
    """Every memory of a turn is held against the same long text."""
    return [telling_terms(each) for each in _SENTENCE_END.split(said)], set(count_terms(said)[0])
