"""Puts our section into a text and takes it out again. All else stays, byte for byte."""

from __future__ import annotations

import re

from rembric_client.setup.jsonc import newline_of

START, END = "<!-- rembric-context -->", "<!-- /rembric-context -->"
NOTE = "<!-- `rembric agents-md` rewrites this section. Put your own text outside it. -->"

_MARKER = re.compile(rf"(?:\A|(?<=[\r\n])|(?<=\A\ufeff))({START}|{END})[ \t]*(?:\r\n?|\n|\Z)")


def put(text: str, block: str) -> str:
    newline = newline_of(text)
    # In a code block, no host takes a memory's `@path` for a file to import, nor shows its HTML.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
    lines = [START, NOTE, *([f"{fence}text", *block.split("\n"), fence] if block else []), END, ""]
    before, *after = _outside(text)
    if not after and before:
        before += newline if before.endswith(("\n", newline)) else 2 * newline
    return "".join([before, newline.join(lines), *after])


def remove(text: str) -> str:
    before, *after = _outside(text)
    newline = newline_of(text)
    if after == [""] and before.endswith(2 * newline):
        before = before.removesuffix(newline)
    return "".join([before, *after])


def _outside(text: str) -> list[str]:
    """The text around each section. A marker with no partner goes, and takes nothing with it."""
    parts = _MARKER.split(text)
    outside, position = [parts[0]], 1
    while position < len(parts):
        if parts[position] == START and parts[position + 2 : position + 3] == [END]:
            outside.append(parts[position + 3])
            position += 4
        else:
            outside[-1] += parts[position + 1]
            position += 2
    return outside
