"""CSV with at least a content column, as any spreadsheet saves it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from memories import limits
from memories.errors import InvalidInput
from rembric.transfer import cells, dates
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import (
    SESSION_SUMMARY,
    Hints,
    Items,
    NeedsHint,
    Note,
    Record,
    Row,
    each,
    fitted,
    is_session_summary,
    memory_fields,
    reach_fields,
)

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # Lines.

# For each field, the headings that can hold it, best first.
_HEADINGS: dict[str, tuple[str, ...]] = {
    "content": ("content", "text", "body", "memory", "note"),
    "title": ("title", "name", "subject"),
    "type": ("type", "kind", "category"),
    "tags": ("tags", "tag", "labels"),
    "topic_key": ("topickey",),
    "project": ("project",),
    "status": ("status",),
    "created_at": ("createdat", "created", "date", "timestamp"),
    "occurred_at": ("occurredat", "occurred"),
    "paths": ("paths", "globs"),
    "branch": ("branch",),
    "loaded_by": ("loadedby",),
}
_DATES = ("created_at", "occurred_at")


class Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]
    names: list[str]  # As they are written.
    chosen: str = ""  # The heading that the person gave for the content.

    @property
    def choices(self) -> dict[str, tuple[str, ...]]:
        return _HEADINGS | {"content": (self.chosen,)} if self.chosen else _HEADINGS


def find_header(file: TextFile, column: str = "") -> Header | None:
    """The line near the top that names the most columns, one of them the content."""
    chosen = _plain(column)
    contents = {chosen} if chosen else set(_HEADINGS["content"])
    known = contents.union(*_HEADINGS.values())
    best, most = None, (0, False)
    for number, separator, row in _first_rows(file):
        headings = [_plain(cell) for cell in row]
        score = (len(known & set(headings)), "content" in headings)
        if score > most and contents & set(headings):
            best, most = Header(number, separator, headings, _names(row), chosen), score
    return best


def likely_columns(file: TextFile) -> list[str]:
    """To choose from, where no heading is known: the first full row of the commonest shape."""
    rows = [(separator, row) for _, separator, row in _first_rows(file) if _names(row)]
    shapes = Counter((separator, len(row)) for separator, row in rows)
    best = max(shapes, key=lambda shape: (shape[1] > 1, shapes[shape], shape[1]), default=None)
    alike = [_names(row) for separator, row in rows if (separator, len(row)) == best]
    return max(alike[:3], key=len, default=[])


def _first_rows(file: TextFile) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(file.start(64 * 1024).split("\n")[:HEADER_WITHIN], 1):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
                yield number, separator, next(reader, [])


def _names(row: list[str]) -> list[str]:
    return [fitted(cell.strip(), limits.NAME) for cell in row if _plain(cell)]


def read(file: TextFile, header: Header, hints: Hints) -> Items:
    order = hints.dates or _date_order(file, header)
    is_ours = set(header.headings) >= {_plain(column) for column in cells.FIRST_COLUMNS}

    def convert(where: str, row: Row) -> Record | Note:
        row = {name: cells.restore(cell) if is_ours else cell.strip() for name, cell in row.items()}
        label, title, content = row.get("type", ""), row.get("title", ""), row["content"]
        tags, status = row.get("tags", ""), row.get("status", "").lower()
        if status == "deleted":
            return Note(where, "skipped", "It was deleted there.")
        if is_session_summary(label):
            return Note(where, "skipped", SESSION_SUMMARY)
        reach = filter(None, (row.get("paths"), row.get("branch")))
        fields = memory_fields(
            (label, title, content, row.get("topic_key"), status, *reach),
            label=label,
            title=title,
            content=content,
            tags=re.split("[,;|]", tags) if re.search("[,;|]", tags) else tags.split(),
            topic_key=row.get("topic_key"),
            status=status if status in ("superseded", "archived") else "active",
            **{name: dates.parse(name, row[name], order) for name in _DATES if row.get(name)},
            **reach_fields(row),
        )
        return Record("memory", where, row.get("project", ""), fields)

    used = _columns(header).values()
    for place, heading in enumerate(header.headings):
        if place not in used and heading not in ("", "id"):
            reason = f"The column {fitted(heading, limits.NAME)} is not one that Rembric reads."
            yield Note(f"line {header.line}", "adjusted", reason)
    yield from each(_rows(file, header), convert)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


def _columns(header: Header) -> dict[str, int]:
    columns = {}
    for field, choices in header.choices.items():
        if heading := next((each for each in choices if each in header.headings), None):
            if header.headings.count(heading) > 1:
                raise InvalidInput(f"Line {header.line} has two {heading} columns. Rename one.")
            columns[field] = header.headings.index(heading)
    return columns


def _rows(file: TextFile, header: Header) -> Iterator[tuple[str, Row] | Note]:
    csv.field_size_limit(limits.IMPORT_RECORD)
    columns, width = _columns(header), len(header.headings)
    last_line = ""
    row_lines: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal last_line
        with file.open() as text:
            stream = iter(lambda: text.readline(limits.IMPORT_RECORD), "")
            for line in islice(stream, header.line, None):
                last_line = line
                row_lines.append(line.rstrip("\x1a"))
                yield row_lines[-1]
        last_line = ""

    reader = csv.reader(lines(), delimiter=header.separator, skipinitialspace=True)
    while True:
        where = f"line {header.line + reader.line_num + 1}"
        row_lines.clear()
        try:
            row = next(reader, None)
        except csv.Error:
            raise InvalidInput(f"A cell on {where} never ends. Close its quotes.") from None
        if row is None:
            return
        is_blank = "".join(row).strip() in ("", "```")
        if is_blank or [_plain(cell) for cell in row[:width]] == header.headings:
            continue
        if not last_line:  # The reader ran off the end in search of a quote.
            yield Note(where, "refused", "A quote is never closed, so the rest is cut off.")
        elif len(row_lines) > 1 and not _is_well_quoted(row_lines, header.separator):
            last = header.line + reader.line_num
            yield Note(where, "refused", f"A stray quote joins it to all up to line {last}.")
        elif "".join(row[width:]).strip():
            yield Note(where, "refused", "It has more cells than the header. Quote its text.")
        elif len(row) < width and not last_line.endswith("\n"):
            yield Note(where, "refused", "It is cut off.")
        else:
            row += [""] * (width - len(row))
            yield where, {field: row[place] for field, place in columns.items()}


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    unpadded = (re.sub(rf'" +(?=[{separator}]|$)', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _date_order(file: TextFile, header: Header) -> str:
    """The order that the file's own dates prove. It is never guessed."""
    if not set(_DATES) & set(_columns(header)):
        return ""
    proven, doubtful = set(), None
    for item in _rows(file, header):
        for name in () if isinstance(item, Note) else _DATES:
            value = item[1].get(name, "")  # type: ignore[union-attr]
            allowed = dates.orders_allowed(value)
            if len(allowed) == 1:
                proven |= allowed
            elif allowed and doubtful is None:
                doubtful = f"{value.split()[0][:10]} on {item[0]}"
    if doubtful and len(proven) != 1:
        raise NeedsHint(
            "dates",
            f"The date {doubtful} could have the day or the month first.",
            "Say which, with --dates day-first or --dates month-first.",
        )
    return proven.pop() if len(proven) == 1 else ""
