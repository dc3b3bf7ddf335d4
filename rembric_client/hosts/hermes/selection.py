"""Sets `memory.provider` in Hermes's YAML, and leaves every other byte as it is."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from rembric_client.setup.jsonc import newline_of

NAME = "rembric"

_SECTION = re.compile(
    r"""(?:^|(?<=\ufeff))(?P<quote>["']?)memory(?P=quote)[ \t]*:(?!\S)(?P<rest>[^\r\n]*)"""
    r"(?P<body>(?:\r?\n(?:[ \t#][^\r\n]*|(?=\r?\n)))*)",
    re.MULTILINE,
)
_KEY = (
    r"""(?P<quote>["']?)provider(?P=quote)[ \t]*:(?!\S)"""
    r"""(?P<value>[ \t]*(?:"[^"\r\n]*"|'[^'\r\n]*'|[\w.~-]+)|)"""
)
_END_OF_LINE = re.compile(r"(?:[ \t]+#[^\r\n]*|[ \t]*)(?:\r?\n|\Z)")
_NOTE = re.compile(r"  # `rembric disconnect` restores:(?P<value>[^\r\n]*)")
_ADDED = "  # Added by `rembric connect`."


@dataclass
class Selection:
    """With `chooses` off it is only ever undone: `hermes memory setup` makes that choice."""

    path: Path
    chooses: bool = True
    summary: str = "Rembric as the memory provider"

    def apply(self, text: str) -> str:
        if not self.chooses or provider(text) == NAME:
            return text
        newline = newline_of(text)
        if text.lstrip("\ufeff \r\n").startswith("{"):
            raise ValueError("it is not written as a plain mapping")
        if not (section := _SECTION.search(text)):
            opening = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
            return f"{text}{opening}memory:{_ADDED}{newline}  provider: {NAME}{_ADDED}{newline}"
        if _SECTION.search(text, section.end()):
            raise ValueError("it is not a plain mapping, since it has `memory` twice")
        if key := _key(text, section):
            if not _is_whole(text, section, key):
                raise ValueError("`memory` is not a plain mapping with one name as its `provider`")
            end = key.end() + len(text[key.end() :].partition(newline)[0])
            note = f"  # `rembric disconnect` restores:{key['value']}"
            return f"{text[: key.start('value')]} {NAME}{text[key.end() : end]}{note}{text[end:]}"
        if section["rest"].lstrip().startswith("{"):
            at = text.index("{", section.start()) + 1
            return f"{text[:at]}provider: {NAME}, {text[at:]}"
        is_list = re.match(r"\s*-\s", text[section.end("rest") :])
        if section["rest"].partition("#")[0].strip() or is_list:
            raise ValueError("`memory` is not written as a plain mapping")
        at = section.end("rest")
        return f"{text[:at]}{newline}{_indent(section)}provider: {NAME}{_ADDED}{text[at:]}"

    def undo(self, text: str) -> str:
        section = _SECTION.search(text)
        if provider(text) != NAME or not section or not (key := _key(text, section)):
            return text
        start, after = key.start("value"), text[key.end() :]
        if after.startswith(_ADDED):
            line = text.rindex(newline_of(text), 0, start)
            text = text[:line] + after.removeprefix(_ADDED)
            # Hermes takes an empty section for a mistake.
            return re.sub(rf"memory:{re.escape(_ADDED)}(\r?\n(?![ \t])|\Z)", "", text)
        if note := _NOTE.search(after.partition("\n")[0]):
            return text[:start] + note["value"] + after[: note.start()] + after[note.end() :]
        if text[: key.end()].endswith(added := f"{{provider: {NAME}") and after.startswith(", "):
            return text[: key.end() - len(added) + 1] + after[2:]
        return f"{text[:start]} ''{after}"  # Hermes has rewritten the file, without comments.


def provider(text: str) -> str:
    section = _SECTION.search(text)
    key = section and _key(text, section)
    return key["value"].strip(" \t'\"") if key else ""


def _key(text: str, section: re.Match[str]) -> re.Match[str] | None:
    if not section["rest"].lstrip().startswith("{"):
        pattern = re.compile(f"^{_indent(section)}{_KEY}", re.MULTILINE)
        return pattern.search(text, *section.span("body"))
    if section["rest"].count("{") != 1 or "}" not in section["rest"]:
        raise ValueError("`memory` is not written as a plain mapping")
    return re.compile(rf"[{{,]\s*{_KEY}").search(text, *section.span("rest"))


def _is_whole(text: str, section: re.Match[str], key: re.Match[str]) -> bool:
    """Whether nothing of the value follows the match, on its line or on a deeper one."""
    if section["rest"].lstrip().startswith("{"):
        return text[key.end() :].lstrip().startswith((",", "}"))
    end = _END_OF_LINE.match(text, key.end())
    deeper = re.compile(rf"(?:[ \t\r]*\n)*{_indent(section)}(?: +[^\s#]|-\s)")
    return end is not None and not deeper.match(text, end.end())


def _indent(section: re.Match[str]) -> str:
    first = re.search(r"^( +)[^\s#]", section["body"], re.MULTILINE)
    return first[1] if first else "  "
