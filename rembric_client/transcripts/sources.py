"""Opens other programs' files for reading only, and names whatever in them cannot be read."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import IO

from rembric_client import files, limits
from rembric_client.payloads import Json, as_list, as_object, as_text
from rembric_client.transcripts.steps import Complain

_BETWEEN_OBJECTS = re.compile(r"[\s\ufeff\0\x1a]*")
_ISO_TIME = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?"
    r"(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
# Hosts also keep their books in a transcript, on lines that need no time.
_CONVERSATION = ("user", "assistant", "message", "event_msg", "response_item")
_YEAR_2001, _YEAR_2100 = 1e12, 4.1e12


def oldest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: (files.modified(str(path)), path))


def timed_records(path: Path, complain: Complain) -> Iterator[tuple[Json, int]]:
    """Each object of a JSON Lines file that has a `timestamp`, and that in milliseconds."""
    try:
        with open(path, "rb") as start:
            encoding = json.detect_encoding(start.read(4))
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        with open(path, encoding=encoding, errors=errors) as file:
            for number, line in enumerate(_lines(file), 1):
                try:
                    yield from _timed(_objects(line))
                except ValueError as error:
                    complain(f"{path}: line {number} {error}.")
    except OSError as error:
        complain(f"{path}: {error.strerror}.")


def rows(path: Path, complain: Complain, query: str, *values: str) -> Iterator[Json]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, database.execute(query, values))
    except sqlite3.Error as error:
        complain(f"{path}: {error}.")


def milliseconds(value: object) -> int | None:
    """Of an ISO time, in UTC unless it says otherwise, or of seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str) and (found := _ISO_TIME.fullmatch(value.strip())):
            year, month, day, hour, minute, second = (int(n or 0) for n in found.groups()[:6])
            moment = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
            offset = timedelta(hours=int(found[9] or 0), minutes=int(found[10] or 0))
            moment += offset if found[8] == "-" else -offset
            number = moment.timestamp() * 1000 + int(f"{found[7] or ''}000"[:3])
        elif isinstance(value, (str, int, float)):
            number = float(value) * (1 if float(value) >= _YEAR_2001 else 1000)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return int(number) if _YEAR_2001 <= number < _YEAR_2100 else None


def texts(content: object) -> list[str]:
    """The text of a message, be it a string or a list of blocks."""
    if isinstance(content, str):
        return [content]
    blocks = map(as_object, as_list(content))
    return [as_text(b.get("text")) for b in blocks if as_text(b.get("type")).lower() == "text"]


def _lines(file: IO[str]) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    while line := file.readline(limits.TRANSCRIPT_LINE + 1):
        if len(line) <= limits.TRANSCRIPT_LINE:
            yield line
            continue
        while line and not line.endswith("\n"):
            line = file.readline(limits.TRANSCRIPT_LINE)
        yield None


def _objects(line: str | None) -> Iterator[Json]:
    if line is None:
        raise ValueError(f"has over {limits.TRANSCRIPT_LINE:,} characters")
    try:
        line.encode()
    except UnicodeError:
        raise ValueError("is neither UTF-8 nor UTF-16") from None
    position = 0
    while (gap := _BETWEEN_OBJECTS.match(line, position)) and gap.end() < len(line):
        try:
            value, position = json.JSONDecoder().raw_decode(line, gap.end())
        except (ValueError, RecursionError):
            raise ValueError("is not JSON" if line.endswith("\n") else "is cut off") from None
        if not isinstance(value, dict):
            raise ValueError("is not a JSON object")
        yield value


def _timed(records: Iterator[Json]) -> Iterator[tuple[Json, int]]:
    for record in records:
        if "timestamp" in record:
            if (at := milliseconds(record["timestamp"])) is None:
                given = str(record["timestamp"])[:40]
                raise ValueError(f"has the time {given!r}, and not one like 2030-01-31T09:00:00Z")
            yield record, at
        elif record.get("type") in _CONVERSATION:
            raise ValueError("has no time")
