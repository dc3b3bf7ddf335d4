"""The reference MCP memory server's graph. Each observation and each relation becomes a memory."""

from collections.abc import Iterator

from memories.errors import InvalidInput
from rembric.transfer.readers import json_values
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Items, Note, Record, Row, memory_fields, strings, text
from rembric.transfer.readers.tables import Documents


def read(file: TextFile, *, one_object: bool) -> Items:
    for item in _members(file) if one_object else json_values.objects(file):
        if isinstance(item, Note):
            yield item
            continue
        where, row = item
        try:
            for content, tag in _statements(row):
                fields = memory_fields(
                    content, label="reference", title="", content=content, tags=[tag]
                )
                yield Record("memory", where, "", fields)
        except InvalidInput as problem:
            yield Note(where, "refused", problem.message)


def _members(file: TextFile) -> Iterator[tuple[str, Row] | Note]:
    document = Documents([file])
    yield from document.rows("entities", "relations")
    yield from document.damage()


def _statements(row: Row) -> list[tuple[str, str]]:
    if name := text(row, "name"):
        kind = text(row, "entityType", "entity_type")
        said = [f"{name}: {observation}" for observation in strings(row, "observations")]
        return [(content, kind) for content in said or [f"{name}: {kind or 'entity'}"]]
    ends = text(row, "from"), text(row, "relationType", "relation_type"), text(row, "to")
    if not all(ends):
        raise InvalidInput("It is neither an entity with a name nor a relation with two ends.")
    return [(f"{ends[0]} {ends[1].replace('_', ' ')} {ends[2]}", "relation")]
