"""Cuts a text down to the sentences that bear on a query."""

import re
from collections.abc import Mapping

from memories.search.analysis import count_terms
from rembric_client.text import snippet

# The start of each line, and of each sentence within one.
_START = re.compile(r"\n\s*|(?<=[.!?])(?<!\b\d\.)(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=。)")
_WORD = re.compile(r"\S+")
_LEAD_IN = 40  # Characters kept before the first matching word of a sentence that is too long.


def excerpt(text: str, weights: Mapping[int, float], length: int, near: str = "") -> str:
    """The best sentence and what follows it, as they stand. `weights` are by term.

    `near` is the passage that matched by meaning. It settles what the words leave open.
    """
    if len(text) <= length:
        return text
    starts = [0, *(found.end() for found in _START.finditer(text))]
    ends = [*starts[1:], len(text)]
    liked = text.find(near) if near else -1

    def claim(at: int) -> tuple[float, bool, int]:
        is_near = liked >= 0 and liked <= starts[at] < liked + len(near)
        return worth(text[starts[at] : ends[at]], weights) * (1 + is_near / 2), is_near, -at

    best = max(range(len(starts)), key=claim)
    start = starts[best]
    if ends[best] <= length:
        start = 0
    elif ends[best] - start > length:
        words = _WORD.finditer(text, start, ends[best])
        heaviest = max(words, key=lambda word: worth(word[0], weights), default=None)
        if heaviest and heaviest.end() - start > length - _LEAD_IN:
            start = max(start, text.find(" ", heaviest.start() - _LEAD_IN, heaviest.start()) + 1)
            start = start if heaviest.end() - start < length else heaviest.start()
    else:  # Near the end of the text, the room goes to what comes before.
        start = next((at for at in starts[: best + 1] if len(text) - at < length), start)
    return snippet(f"…{text[start:]}" if start else text, length)


def worth(text: str, weights: Mapping[int, float]) -> float:
    return sum(weights.get(term, 0) for term in count_terms(text)[0])
