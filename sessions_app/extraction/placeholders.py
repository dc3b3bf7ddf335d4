"""Puts a failure in its general form. Only what differed between two sessions is incidental."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sessions_app.extraction import errors

_DIGITS = re.compile(r"\d+")
_OPERAND = re.compile(r"(?![-'\"$])\S*[\d/.-]\S*")
_REPEATED = re.compile(r"\b(PATH|NAME)(?: \1\b)+")


def placeholders_for(command: str, others: Sequence[str]) -> dict[str, str]:
    """A placeholder for each operand that another run of the command did without."""
    found = {}
    for word in filter(_OPERAND.fullmatch, command.split()[1:]):
        lacking = [other for other in others if not _alone(word).search(other)]
        if not lacking:
            continue
        numbered = _DIGITS.sub("N", word)
        if word.isdigit() or all(numbered in _DIGITS.sub("N", each).split() for each in lacking):
            found[word] = numbered
        else:
            found[word] = "PATH" if re.search(r"\w\.[a-z]\w*$", word) else "NAME"
    return found


def fill(text: str, placeholders: dict[str, str]) -> str:
    for word, placeholder in placeholders.items():
        text = _alone(word).sub(placeholder.replace("\\", r"\\"), text)
    return _REPEATED.sub(r"\1", text)


def general_error(error: str, others: Sequence[str], placeholders: dict[str, str]) -> str:
    """Of a name that the other errors quote differently, only the folder that all share is kept."""
    names = [errors.names_in(each) for each in (error, *others)]
    for name, *rivals in zip(*names, strict=False):
        if set(rivals) - {name} and name[1:-1] not in placeholders:
            levels = zip(*(each[1:].split("/")[:-1] for each in (name, *rivals)), strict=False)
            shared = [level[0] for level in takewhile(lambda each: len(set(each)) == 1, levels)]
            error = error.replace(name, name[0] + "/".join([*shared, "…"]) + name[0])
    return fill(error, placeholders)


def _alone(word: str) -> re.Pattern[str]:
    """A long number is the same thing within a path too, as a pull request's is."""
    if word.isdigit() and len(word) > 1:
        return re.compile(rf"(?<![\w.])(?<! -){word}(?!\w|\.\d)")
    return re.compile(rf"(?<![^\s'\"`=]){re.escape(word)}(?![^\s'\"`])")
