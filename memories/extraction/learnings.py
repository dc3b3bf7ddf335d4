"""Reads the "Key Learnings" list of an agent's report."""

import re
import textwrap
from collections.abc import Iterator

from memories import limits
from memories.lib.text import redacted

_LINE_BREAK = re.compile(r"\r\n?|\n")
_OPENING = re.compile(r" {0,3}#{2,3}[ \t]++\**+key[ \t]++learnings[\s:*#]*+", re.IGNORECASE)
_HEADING = re.compile(r"#{1,3}[ \t]")
_FENCE = re.compile(r"[ \t]*+(?:```[^`]*+$|~~~|````)")
_BULLET = re.compile(r"([ \t]*+)(?:[-*+]|\d{1,9}[.)])(?:[ \t]++|$)")
_RULE = re.compile(r"[ \t]*+(?:[-*][ \t]*+){3,}+")


def extract_learnings(text: str, opening: re.Pattern[str] = _OPENING) -> list[str] | None:
    """The items under the first such heading, or None when there is no such heading."""
    lines = iter(_LINE_BREAK.split(text.removeprefix("\ufeff")))
    if not any(opening.fullmatch(line) for line in lines):
        return None
    items = (first + "\n" + textwrap.dedent("\n".join(rest)) for first, *rest in _items(lines))
    return [item.strip() for item in items if item.strip()]


def _items(lines: Iterator[str]) -> list[list[str]]:
    """Each item's lines. Whatever is indented under it, or fenced after it, is its own."""
    items: list[list[str]] = []
    current: list[str] | None = None
    depth, fenced = 0, False
    for line in lines:
        is_fence = bool(_FENCE.match(line))
        fenced ^= is_fence
        if not (fenced or is_fence):
            if _HEADING.match(line):
                break
            bullet = None if _RULE.fullmatch(line) else _BULLET.match(line)
            indent = len(bullet[1].expandtabs(4)) if bullet else 0
            if bullet and (current is None or indent <= depth + 1):
                current, depth = [line[bullet.end() :]], indent
                items.append(current)
                continue
            if line[:1].strip():
                current = None
        if current is not None:
            current.append(line)
    return items


def derive_title(content: str) -> str:
    # Redacted first, because the cut could leave a part of a secret that no pattern knows.
    content = redacted(content).strip()
    first_line = _LINE_BREAK.split(content, maxsplit=1)[0].lstrip(" \t*#`")
    return " ".join(first_line.split() or content.split())[: limits.TITLE].rstrip()
