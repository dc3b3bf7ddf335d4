"""Marks how two texts differ, with `<del>` and `<ins>`. Show the result with `pre-wrap`.

Side by side: `{{ old|mark_removed:new }}` and `{{ new|mark_added:old }}`.
As one text: `{{ new|mark_changes:old }}`.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from memories.templatetags.stored_text import exact

register = template.Library()

WORD = re.compile(r"\w+\s*|\S\s*|\s+")
LINE = re.compile(r"[^\n]+\n*|\n+")
# Matching is quadratic at best, so a longer stretch is compared by lines, or marked as a whole.
MOST_PIECES = 800


@register.filter
def mark_removed(old: str | None, new: str | None) -> SafeString:
    return _joined(escape(a) if same else _marked("del", a) for same, a, _ in _compare(old, new))


@register.filter
def mark_added(new: str | None, old: str | None) -> SafeString:
    return _joined(escape(b) if same else _marked("ins", b) for same, _, b in _compare(old, new))


@register.filter
def mark_changes(new: str | None, old: str | None) -> SafeString:
    return _joined(
        escape(b) if same else _marked("del", a) + _marked("ins", b)
        for same, a, b in _compare(old, new)
    )


def _compare(old: str | None, new: str | None) -> Iterator[tuple[bool, str, str]]:
    """Stretches of both texts, in order, each with whether they say the same."""
    for same, a, b in _match(exact(old), exact(new), LINE):
        if same:
            yield same, a, b
        else:
            yield from _match(a, b, WORD)


def _match(old: str, new: str, piece: re.Pattern[str]) -> Iterator[tuple[bool, str, str]]:
    a, b = piece.findall(old), piece.findall(new)
    keys_a, keys_b = [each.rstrip() for each in a], [each.rstrip() for each in b]
    head = _shared_start(keys_a, keys_b)
    tail = _shared_start(keys_a[head:][::-1], keys_b[head:][::-1])
    middle_a, middle_b = slice(head, len(a) - tail), slice(head, len(b) - tail)

    yield True, "".join(a[:head]), "".join(b[:head])
    if max(len(a), len(b)) - head - tail > MOST_PIECES:
        yield False, "".join(a[middle_a]), "".join(b[middle_b])
    else:
        matcher = SequenceMatcher(None, keys_a[middle_a], keys_b[middle_b])
        for tag, i, j, k, m in matcher.get_opcodes():
            yield tag == "equal", "".join(a[head + i : head + j]), "".join(b[head + k : head + m])
    yield True, "".join(a[middle_a.stop :]), "".join(b[middle_b.stop :])


def _shared_start(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (left, right) in pairs if left != right), min(len(a), len(b)))


def _marked(tag: str, text: str) -> str:
    words = text.rstrip()
    return format_html("<{0}>{1}</{0}>{2}", tag, words, text[len(words) :]) if words else text


def _joined(parts: Iterator[str]) -> SafeString:
    return mark_safe("".join(parts))
