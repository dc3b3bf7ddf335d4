"""Patterns of paths, as `.gitignore` and the rule files of editors write them.

A pattern without a slash fits at any depth, and one that fits a folder fits all in it. `**` spans
folders, `{ts,tsx}` gives choices, and a leading `!` takes back what earlier patterns fitted.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from memories import limits
from memories.errors import InvalidInput
from memories.lib.text import clean

_CHOICES = re.compile(r"\{([^{}]*)\}")


def split_patterns(text: str) -> list[str]:
    """Splits a list at line ends, and at commas outside braces."""
    patterns, start, depth = [], 0, 0
    for mark in re.finditer(r"[{},\n]", f"{text}\n"):
        depth = max(0, depth + {"{": 1, "}": -1, "\n": -depth}.get(mark[0], 0))
        if not depth and mark[0] in ",\n":
            patterns.append(text[start : mark.start()].strip())
            start = mark.end()
    return list(filter(None, patterns))


def clean_patterns(patterns: Sequence[str]) -> list[str]:
    if len(patterns) > limits.PATHS:
        raise InvalidInput(f"paths: has {len(patterns):,} patterns; the limit is {limits.PATHS}.")
    cleaned = [clean("paths", pattern.strip(), limits.PATH_PATTERN) for pattern in patterns]
    for pattern in cleaned:
        _spellings(pattern)
    return list(dict.fromkeys(cleaned))


def fits_any(patterns: Sequence[str], paths: Iterable[str]) -> bool:
    """Whether the patterns fit any of these paths, which start at the repository's root."""
    return any(_chosen(patterns, _names(path)) for path in paths)


def _chosen(patterns: Sequence[str], names: list[str]) -> bool:
    for pattern in reversed(patterns):
        if any(_fits(steps, names) for steps in _spellings(pattern)):
            return not pattern.startswith("!")
    return all(pattern.startswith("!") for pattern in patterns)


@lru_cache(4096)
def _spellings(pattern: str) -> list[list[str]]:
    """The steps of each way to spell out the braces."""
    waiting, spelled = [pattern.removeprefix("!").replace("\\", "/")], list[list[str]]()
    while waiting:
        if len(waiting) + len(spelled) > limits.PATH_CHOICES:
            raise InvalidInput(f"paths: the braces of one give over {limits.PATH_CHOICES} choices.")
        text = waiting.pop()
        if braces := _CHOICES.search(text):
            before, after = text[: braces.start()], text[braces.end() :]
            waiting += (before + choice.strip() + after for choice in braces[1].split(","))
        else:
            spelled.append(_names(text) if "/" in text.rstrip("/") else ["**", *_names(text)])
    return spelled


def _names(path: str) -> list[str]:
    return [name for name in path.replace("\\", "/").split("/") if name not in ("", ".")]


def _fits(steps: list[str], names: list[str]) -> bool:
    """A step at a time, since a regular expression for the whole could backtrack without end."""
    reached = {0}
    for step in steps:
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            # A folder may really be called `[id]`.
            reached = {
                place + 1
                for place in reached - {len(names)}
                if names[place] == step or fnmatchcase(names[place], step)
            }
        if not reached:
            return False
    return True
