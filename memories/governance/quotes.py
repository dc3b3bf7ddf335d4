"""Finds a phrase in a text, however it was spelled there, and puts a mark in its place.

Both are compared folded: without case, accents, or what only separates words. So "Tom Lee" is found
in `tom-lee`, in capitals, and across a line wrap that has a comment's `#` in it.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from django.utils.functional import cached_property

from memories.extraction.tags import ascii_words

MARK = "[erased]"

Span = tuple[int, int]

_SEPARATORS = " \t\r\n\f\v-_./>#*"
_SEPARATOR_BYTES = _SEPARATORS.encode()
_ACCENTS_AND_LINE_MARKS = re.compile("[\u0300-\u036f⏎]")
# How a block, a summary or a title ends what it shortens, and how the client marks a gap.
_CUT = re.compile(r"\n\[… \d+ bytes cut …\]\n|…")
_LETTER = "[0-9A-Za-zÀ-ԯ]"  # Of the scripts that put spaces between words.
_INSIDE_A_WORD = re.compile(f"(?<={_LETTER})(?={_LETTER})(?!(?<=[a-z])[A-Z])")
# Shorter phrases, in folded bytes, turn up by chance: inside other words, or split differently.
_PART_OF_A_WORD, _SPLIT_ANYHOW = 8, 16


def folded(text: str) -> bytes:
    if not text.isascii():
        text = _ACCENTS_AND_LINE_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return text.encode(errors="replace").lower().translate(None, _SEPARATOR_BYTES)


class Phrase:
    """With a `fragment`, so many of its bytes beside a cut are taken for what is left of it."""

    def __init__(self, text: str, fragment: int = 0) -> None:
        self.text, self.key, self.fragment = text, folded(text), fragment
        self.lead = text[: len(text) - len(text.lstrip(_SEPARATORS))].strip()
        self.trail = text[len(text.rstrip(_SEPARATORS)) :].strip()

    @cached_property
    def breaks(self) -> tuple[set[int], set[int]]:
        return _breaks(self.text)

    def may_be_in(self, haystack: bytes, *, is_cut: bool) -> bool:
        if is_cut and self.fragment:
            return self.key[: self.fragment] in haystack or self.key[-self.fragment :] in haystack
        return self.key in haystack

    def spans(self, text: str, haystack: bytes, offsets: Sequence[int]) -> Iterator[Span]:
        """`offsets` has the place in the haystack of each character, and of the text's end."""
        at = haystack.find(self.key)
        while at >= 0:
            span = _span_of(text, offsets, at, at + len(self.key))
            if span and self._stands_at(text, *span):
                yield self._with_edges(text, *span)
                at += len(self.key) - 1
            at = haystack.find(self.key, at + 1)
        for cut in _CUT.finditer(text) if self.fragment else ():
            start, end, size = offsets[cut.start()], offsets[cut.end()], len(self.key)
            before = _overlap(haystack[max(0, start - size) : start], self.key, self.fragment)
            after = _overlap(haystack[end : end + size][::-1], self.key[::-1], self.fragment)
            if before:
                yield bisect_right(offsets, start - before) - 1, cut.start()
            if after:
                yield cut.end(), bisect_left(offsets, end + after)

    def _stands_at(self, text: str, start: int, end: int) -> bool:
        if len(self.key) >= _SPLIT_ANYHOW:
            return True
        found = text[start:end]
        (sure, possible), (wanted, allowed) = _breaks(found), self.breaks
        if not (sure <= allowed and wanted <= possible):
            return False
        if len(self.key) >= _PART_OF_A_WORD and not possible and found.isascii():
            return True
        return not (_INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end))

    def _with_edges(self, text: str, start: int, end: int) -> Span:
        start -= len(self.lead) if text.endswith(self.lead, 0, start) else 0
        return start, end + (len(self.trail) if text.startswith(self.trail, end) else 0)


def spellings(text: str, fragment: int = 0) -> list[Phrase]:
    """The text, and what a tag or a topic key makes of it, such as `ivan-petrov`."""
    phrases = [Phrase(text, fragment)]
    tag = Phrase("-".join(ascii_words(text)), fragment)
    if tag.key != phrases[0].key and len(tag.key) >= _PART_OF_A_WORD:
        phrases.append(tag)
    return phrases


def holds(value: Any, phrases: Sequence[Phrase]) -> bool:
    """Whether any string in a JSON value quotes one of the phrases."""
    texts = list(_strings(value))
    whole = "\0".join(texts)
    likely = [each for view in _views(whole) for each in _likely(view, folded(view), phrases)]
    return bool(likely) and any(spans_in(text, likely) for text in texts)


def without(value: Any, phrases: Sequence[Phrase]) -> Any:
    """A JSON value with the mark in place of each quote."""
    if isinstance(value, list):
        return [without(item, phrases) for item in value]
    if isinstance(value, dict):
        return {without(key, phrases): without(item, phrases) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    kept, position = [], 0
    for start, end in spans_in(value, phrases):
        if start >= position:
            kept.append(value[position:start])
        position = max(position, end)
    return MARK.join([*kept, value[position:]])


def spans_in(text: str, phrases: Sequence[Phrase]) -> list[Span]:
    spans: set[Span] = set()
    for view in _views(text.replace(MARK, "\0" * len(MARK))):
        haystack = folded(view)
        if likely := _likely(view, haystack, phrases):
            offsets = [0, *accumulate(map(_width, view))]
            spans.update(span for each in likely for span in each.spans(view, haystack, offsets))
    return sorted(spans)


def _views(text: str) -> Iterator[str]:
    """Tools print line ends as `\\n`, but so does `C:\\notes` begin. Each view is as long."""
    yield text
    if "\\n" in text:
        yield text.replace("\\r\\n", "\n" * 4).replace("\\n", "\n" * 2)


def _likely(text: str, haystack: bytes, phrases: Iterable[Phrase]) -> list[Phrase]:
    is_cut = "…" in text
    return [each for each in phrases if each.key and each.may_be_in(haystack, is_cut=is_cut)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)


@lru_cache(maxsize=65_536)
def _width(character: str) -> int:
    return len(folded(character))


def _span_of(text: str, offsets: Sequence[int], first: int, last: int) -> Span | None:
    """The characters that folded to these bytes, unless the bytes split one."""
    start, end = bisect_right(offsets, first) - 1, bisect_left(offsets, last)
    while end < len(text) and "\u0300" <= text[end] <= "\u036f":
        end += 1
    return (start, end) if (offsets[start], offsets[end]) == (first, last) else None


def _breaks(text: str) -> tuple[set[int], set[int]]:
    """Where its words surely part, and where they may: also at a line's end, and in camelCase."""
    sure, possible, size = set(), set(), len(folded(text))
    for gap in re.finditer(rf"[\s⏎{re.escape(_SEPARATORS)}]+|(?<=[a-z])(?=[A-Z])", text):
        place = len(folded(text[: gap.start()]))
        if not 0 < place < size:
            continue
        possible.add(place)
        if gap[0] and "\n" not in gap[0] and "⏎" not in gap[0]:
            sure.add(place)
    return sure, possible


def _overlap(text: bytes, key: bytes, shortest: int) -> int:
    """How many of the key's first bytes the text ends with, or 0 for too few."""
    start = text.find(key[:shortest])
    while start >= 0 and not key.startswith(text[start:]):
        start = text.find(key[:shortest], start + 1)
    return len(text) - start if start >= 0 and len(key) > shortest else 0
