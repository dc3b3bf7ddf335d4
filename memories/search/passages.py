"""Cuts a long text into passages that the model can read whole, and that can be quoted alone."""

import re
from collections.abc import Iterator

# The model reads 256 tokens, which is 700 to 1,000 characters of technical prose.
LENGTH = 600
_SHORTEST = 200  # A shorter passage, such as a heading, goes with what follows it.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"(?<=[.!?。])\s+", r"\s+")]


def split(text: str) -> list[str]:
    """Each passage is a stretch of the text as it stands. Together they lack only white space."""
    passages = []
    start = end = 0
    for piece_start, piece_end in _pieces(text, 0, len(text), _BREAKS):
        opens_section = text.startswith("#", piece_start)
        if end - start >= _SHORTEST and (opens_section or piece_end - start > LENGTH):
            passages.append(text[start:end])
            start = piece_start
        end = piece_end
    passages.append(text[start:end])
    return [stripped for passage in passages if (stripped := passage.strip())]


def _pieces(
    text: str, start: int, end: int, breaks: list[re.Pattern[str]]
) -> Iterator[tuple[int, int]]:
    """Paragraphs; of one that is too long, its lines; then sentences; then words."""
    if end - start <= LENGTH:
        yield start, end
    elif not breaks:
        yield from ((at, min(at + LENGTH, end)) for at in range(start, end, LENGTH))
    else:
        for gap in breaks[0].finditer(text, start, end):
            yield from _pieces(text, start, gap.start(), breaks[1:])
            start = gap.end()
        yield from _pieces(text, start, end, breaks[1:])
