"""What every reader gives: records in the export format's own terms, and notes on the rest."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from memories import limits
from memories.errors import InvalidInput
from memories.extraction.tags import normalise_tags
from memories.lib.globs import split_patterns
from memories.models import Memory
from rembric_client.notes.places import is_note
from rembric_client.redaction import redact
from rembric_client.text import one_line, repair, snippet

Row = Mapping[str, Any]
Outcome = Literal["imported", "held", "adjusted", "outdated", "skipped", "refused"]

IMPORTER = "importer"  # The key of the principal that owns another tool's sessions.
SESSION_SUMMARY = "It is another tool's summary of a session, not a fact."


@dataclass(frozen=True)
class Record:
    """`project` is the source's name for it, and empty where the source has none."""

    kind: str
    where: str
    project: str
    fields: dict[str, Any]
    hold: bool = False


class Note(NamedTuple):
    where: str
    outcome: Outcome
    reason: str


Items = Iterator[Record | Note]


@dataclass
class Coverage:
    """The files that a source speaks for. A name that ends in a slash is a folder.

    Reading fills `spared` with those that were not read whole, and so prove nothing to be gone.
    """

    sources: list[str]
    spared: set[str] = field(default_factory=set)

    def __contains__(self, source: str) -> bool:
        return source in self.sources or (is_note(source) and _is_within(source, self.sources))

    def spares(self, source: str) -> bool:
        if not source:
            return bool(self.spared)
        return source in self.spared or _is_within(source, self.spared)


def _is_within(source: str, names: Iterable[str]) -> bool:
    return any(name.endswith("/") and source.startswith(name) for name in names)


class Source(NamedTuple):
    """`read` starts afresh each time. Without `keeps_ids`, ids are only keys within the source."""

    format: str
    read: Callable[[], Items]
    keeps_ids: bool = False
    coverage: Coverage | None = None
    path: str = ""
    columns: Sequence[str] = ()


class Hints(NamedTuple):
    """What the person says about a file that does not say it itself."""

    encoding: str = ""
    dates: str = ""
    type: str = ""
    column: str = ""


class NeedsHint(InvalidInput):
    """The person must say more about the file. The message names a flag, and `problem` does not."""

    def __init__(self, hint: str, problem: str, advice: str, choices: Sequence[str] = ()) -> None:
        super().__init__(f"{problem} {advice}")
        self.hint, self.problem, self.choices = hint, problem, choices


def each(
    rows: Iterable[tuple[str, Row] | Note], convert: Callable[[str, Row], Record | Note | None]
) -> Items:
    """Converts rows one by one, so that a bad one costs only itself."""
    for row in rows:
        try:
            item = row if isinstance(row, Note) else convert(*row)
        except InvalidInput as problem:
            item = Note(row[0], "refused", problem.message)
        if item is not None:
            yield item


def text(row: Row, *names: str) -> str:
    """The first of these fields that holds anything."""
    for name in names:
        value = row.get(name)
        if isinstance(value, dict | list | bytes):
            raise InvalidInput(f"{name}: is not text.")
        if value is not None and str(value).strip():
            return str(value)
    return ""


def decoded(value: Any) -> Any:
    """The value of JSON that a database holds as text. Anything else is left as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def strings(row: Row, name: str) -> list[str]:
    value = decoded(row.get(name))
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items if item is not None and str(item).strip()]


def fitted(words: str, length: int) -> str:
    """Redacts before it cuts: half a secret would no longer be recognised."""
    return words if len(words) <= length else snippet(redact(repair(words)), length)


def title_for(title: str, content: str) -> str:
    if not title.strip():
        lines = redact(repair(content[: limits.MEMORY_CONTENT])).splitlines()
        plain = (re.sub(r"^[\s#>*+-]+|\*\*|`", "", line).strip() for line in lines)
        title = next(filter(None, plain), "untitled")
    return fitted(one_line(title), limits.TITLE)


def usable_tags(tags: Iterable[str]) -> list[str]:
    """Another tool's tags, less those that cannot be spelled as ours."""
    usable: list[str] = []
    for tag in tags:
        with suppress(InvalidInput):
            usable += normalise_tags([tag])
    return list(dict.fromkeys(usable))[: limits.TAGS]


def reach_fields(row: Row) -> dict[str, Any]:
    """Where a memory holds, from the cells of a spreadsheet or of our Markdown export."""
    return {
        "paths": split_patterns(text(row, "paths")),
        "branch": text(row, "branch"),
        "loaded_by": text(row, "loaded_by").replace(",", " ").split(),
    }


def is_session_summary(label: str) -> bool:
    return re.fullmatch(r"session([ _-]?(summary|log|notes?))?", label.strip().lower()) is not None


def memory_fields(
    key: object, *, label: str, title: str, content: str, tags: Iterable[str] = (), **more: Any
) -> dict[str, Any]:
    """`label` is the source's type. One that is not ours is kept as a tag, and makes no rule."""
    label = label.strip().lower()
    if label in Memory.Type.values:
        type = label
    else:
        type = "procedural" if label in ("bugfix", "pattern") else "project"
        tags = [label, *tags] if label else tags
    return {
        "id": str(key),
        "type": type,
        "title": title_for(title, content),
        "content": content,
        "tags": usable_tags(tags),
        **{name: value for name, value in more.items() if value not in (None, "")},
    }
