"""mem0's export, and any other JSON list of objects that each hold one memory's text."""

from collections.abc import Iterator

from rembric.transfer.readers import json_values
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import (
    SESSION_SUMMARY,
    Items,
    Note,
    Record,
    Row,
    each,
    is_session_summary,
    memory_fields,
    strings,
    text,
)
from rembric.transfer.readers.tables import Documents

TEXTS = ("memory", "content", "text")
LISTS = ("results", "memories", "items", "data")


def read(file: TextFile, *, one_object: bool) -> Items:
    return each(_members(file) if one_object else json_values.objects(file), _memory)


def _members(file: TextFile) -> Iterator[tuple[str, Row] | Note]:
    document = Documents([file])
    yield from document.rows(*LISTS)
    for where, _ in document.rows("relations"):
        yield Note(where, "skipped", "mem0's relations are not imported.")
    yield from document.damage()


def _memory(where: str, row: Row) -> Record | Note:
    if isinstance(metadata := row.get("metadata"), dict):
        row = {name: metadata.get(name) for name in ("title", "type", "tags")} | dict(row)
    if "role" in row and "memory" not in row:
        return Note(where, "skipped", "A message of a conversation is not a memory.")
    if not (content := text(row, *TEXTS)):
        return Note(where, "refused", "It has no `memory`, `content` or `text`.")
    if is_session_summary(label := text(row, "type")):
        return Note(where, "skipped", SESSION_SUMMARY)
    if (state := text(row, "state", "status").lower()) == "deleted":
        return Note(where, "skipped", "It was deleted there.")
    fields = memory_fields(
        (text(row, "id"), content),
        label=label,
        title=text(row, "title"),
        content=content,
        tags=[*strings(row, "tags"), *strings(row, "categories")],
        status=state if state in ("superseded", "archived") else "active",
        created_at=row.get("created_at") or row.get("createdAt") or row.get("date"),
    )
    return Record("memory", where, "", fields)
