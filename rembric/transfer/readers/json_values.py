"""Reads JSON a value at a time, and salvages what it can from a damaged file."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memories import limits
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Note, Row

_CHUNK = 256 * 1024
_DECODER = json.JSONDecoder(strict=False)
_STRICT = json.JSONDecoder()
_BETWEEN_LINES = re.compile(r"(?:[\s,\[\]\ufeff\x00\x1a\x1e]++|```\w*)*+")
_BETWEEN_MEMBERS = re.compile(r"[\s,:\ufeff]*")
_NEXT_OBJECT = re.compile(r'\n(?=[ \t]{0,2}\{)|(?<![\[:,\s])(?=\{")|\n(?=\S)')
_WRAPPERS = ("data", "payload")


class _Broken(Exception):
    pass


class _Cursor:
    def __init__(self, file: IO[str]) -> None:
        self.file, self.text, self.at, self.line = file, "", 0, 1

    @property
    def where(self) -> str:
        return f"line {self.line}"

    def peek(self, filler: re.Pattern[str]) -> str:
        """The next character after the filler, or nothing at the end."""
        while True:
            self.move(filler.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._more():
                return self.text[self.at : self.at + 1]

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def value(self, decoder: json.JSONDecoder) -> Any:
        while True:
            try:
                value, end = decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                unfinished = "Unterminated" in error.msg or error.pos > len(self.text) - 8
                if not unfinished:
                    raise _Broken("is not valid JSON, or is cut off") from None
                if len(self.text) - self.at > limits.IMPORT_RECORD:
                    raise _Broken(f"is longer than {limits.IMPORT_RECORD:,} characters") from None
                if not self._more():
                    raise _Broken("is cut off") from None
            except (RecursionError, ValueError):
                raise _Broken("is nested too deeply, or holds an endless number") from None
            else:
                if end < len(self.text) or not self._more():
                    self.move(end)
                    return value

    def skip_damage(self) -> None:
        self.move(self.at + 1)
        while not (found := _NEXT_OBJECT.search(self.text, self.at)):
            self.move(max(self.at, len(self.text) - 8))
            if not self._more():
                self.move(len(self.text))
                return
        self.move(found.end())

    def _more(self) -> bool:
        more = self.file.read(max(_CHUNK, len(self.text) - self.at))
        if more:
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)


def objects(source: TextFile) -> Iterator[tuple[str, Row] | Note]:
    """JSON Lines, also with several objects on a line, one over many, or in a list or fence."""
    with source.open() as file:
        cursor, reported = _Cursor(file), ""
        while cursor.peek(_BETWEEN_LINES):
            where = cursor.where
            try:
                value = cursor.value(_STRICT)
            except _Broken as damage:
                if where != reported:
                    yield Note(where, "refused", f"It {damage}.")
                reported = where
                cursor.skip_damage()
            else:
                yield _row(where, value)


def members(source: TextFile) -> Iterator[tuple[str, str, Any] | Note]:
    """Where, name and value for one big object's members. A list gives each item by itself."""
    with source.open() as file:
        cursor = _Cursor(file)
        try:
            while opening := cursor.peek(_BETWEEN_LINES):
                if opening == "{":
                    yield from _members(cursor, depth=0)
                else:
                    yield Note(cursor.where, "refused", "It is not valid JSON.")
                    cursor.skip_damage()
        except _Broken as damage:
            yield Note(cursor.where, "refused", f"The file {damage} here. The rest was not read.")


def _members(cursor: _Cursor, depth: int) -> Iterator[tuple[str, str, Any]]:
    cursor.move(cursor.at + 1)
    while cursor.peek(_BETWEEN_MEMBERS) != "}":
        name = str(cursor.value(_DECODER))
        opening = cursor.peek(_BETWEEN_MEMBERS)
        if opening == "[":
            cursor.move(cursor.at + 1)
            number = 0
            while cursor.peek(_BETWEEN_MEMBERS) != "]":
                number += 1
                yield f"{cursor.where}, {name} item {number}", name, cursor.value(_DECODER)
            cursor.move(cursor.at + 1)
        elif opening == "{" and name in _WRAPPERS and depth < len(_WRAPPERS):
            yield from _members(cursor, depth + 1)
        else:
            yield cursor.where, name, cursor.value(_DECODER)
    cursor.move(cursor.at + 1)


def _row(where: str, value: Any) -> tuple[str, Row] | Note:
    if isinstance(value, dict):
        return where, value
    return Note(where, "refused", "It is not a JSON object.")
