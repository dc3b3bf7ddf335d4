"""Finds, replaces and removes whole tables of a TOML file, and leaves every other line alone."""

from __future__ import annotations

import json
import re
import sys
from dataclasses import dataclass

from rembric_client.payloads import Json
from rembric_client.setup.jsonc import newline_of

_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:[^"\\\n]|\\.)*"|\'[^\'\n]*\'|#[^\n]*|[][{}\n]',
    re.DOTALL,
)
_KEY_PART = re.compile(r'"(?:[^"\\\n]|\\.)*"|\'[^\'\n]*\'|[\w-]+|[]=]')


@dataclass
class Statement:
    """A table's header, or one assignment. `key` is its full dotted name."""

    start: int
    end: int
    key: tuple[str, ...]
    is_header: bool
    table: tuple[str, ...]


def statements(text: str) -> list[Statement]:
    if re.search("\r(?!\n)", text):
        raise ValueError("it has carriage returns for line ends, which TOML does not allow")
    found, start, depth = [], int(text.startswith("\ufeff")), 0
    table: tuple[str, ...] = ()
    for token in _TOKEN.finditer(f"{text}\n"):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] != "\n" or depth:
            continue
        line = text[start : token.end()].strip()
        if line and not line.startswith("#"):
            is_header = line.startswith("[")
            if not (name := _key(line)):
                raise ValueError(f"line {text.count(chr(10), 0, start) + 1} has no key")
            table = name if is_header else table
            key = table if is_header else (*table, *name)
            found.append(Statement(start, token.end(), key, is_header, table))
        start = token.end()
    if depth:
        raise ValueError(
            f"a bracket on or after line {text.count(chr(10), 0, start) + 1} is unmatched"
        )
    return found


def put(text: str, table: tuple[str, ...], values: Json, without: tuple[str, ...] = ()) -> str:
    """Gives the table these values. Its other keys stay, except those named in `without`."""
    newline, parts = newline_of(text), statements(text)
    for part in parts:
        is_inline = (
            len(part.table) < len(table) and part.key[: len(table)] == table[: len(part.key)]
        )
        if is_inline and not part.is_header:
            raise ValueError(f"{'.'.join(part.key)} is written inline; make it a [table]")
    lines = {
        name: f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()
    }
    header = next((part for part in parts if part.is_header and part.key == table), None)
    if header is None:
        gap = "" if not text.strip("\ufeff") else newline * (1 if text.endswith("\n") else 2)
        return _checked(text + gap + newline.join([f"[{'.'.join(table)}]", *lines.values(), ""]))
    text += "" if text.endswith("\n") else newline
    for part in reversed(parts):
        if part.table == table and not part.is_header:
            name = part.key[len(table)]
            if name in lines or name in without:
                line = lines.pop(name) + newline if name in lines else ""
                if line.strip() != text[part.start : part.end].strip():
                    text = text[: part.start] + line + text[part.end :]
    added = "".join(line + newline for line in lines.values())
    return _checked(text[: header.end] + added + text[header.end :])


def delete(text: str, table: tuple[str, ...]) -> str:
    for part in reversed(statements(text)):
        if part.table[: len(table)] == table:
            before = text[: part.start]
            if part.is_header and before.endswith("\n" + newline_of(text)):
                before = before.removesuffix(newline_of(text))
            text = before + text[part.end :]
    return text


def _key(line: str) -> tuple[str, ...]:
    parts = []
    for found in _KEY_PART.finditer(line):
        if (part := found[0]) in ("]", "="):
            break
        parts.append(json.loads(part, strict=False) if part[0] == '"' else part.strip("'"))
    return tuple(parts)


def _checked(text: str) -> str:
    if sys.version_info >= (3, 11):
        import tomllib

        tomllib.loads(text.lstrip("\ufeff"))
    return text
