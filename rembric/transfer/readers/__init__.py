"""Tells a source's format from what it holds, and gives the reader for it."""

import re
from collections.abc import Callable
from pathlib import Path

from memories.errors import InvalidInput, NotFound
from rembric.transfer import kinds
from rembric.transfer.readers import graph, lists, notes, observations, own, spreadsheet, upstream
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Coverage, Hints, Items, NeedsHint, Note, Source
from rembric.transfer.readers.tables import SQLITE_MARK, Database, Documents, database
from rembric_client.notes import bundles, imports, places

# A table and a column that only this tool has.
_DATABASES: dict[tuple[str, str], tuple[str, Callable[[Database], Items]]] = {
    ("memory", "replaces"): ("Rembric (TypeScript)", upstream.read),
    ("sdk_sessions", "project"): ("claude-mem", observations.claude_mem),
    ("sessions", "project_path"): ("open-mem", observations.open_mem),
    ("user_observations", "source_project"): ("open-mem user", observations.open_mem_user),
    ("sessions", "directory"): ("engram", observations.engram),
}
# Members that only this tool's export has, tried in this order.
_DOCUMENTS = {
    "exportedAtEpoch|memory_session_id|sdk_session_id": ("claude-mem", observations.claude_mem),
    "exportedAt|sessionId": ("open-mem", observations.open_mem),
    "session_id|directory|prompts": ("engram", observations.engram),
}
# Files that people edit and import again, beside notes.
_EDITABLE = ("CSV", "mem0 or JSON list", "MCP memory server")
_UNKNOWN = (
    "The format is not one that Rembric reads: its own export, a Rembric, engram, claude-mem or "
    "open-mem database or export, mem0's export, the MCP memory server's file, Markdown (.md), "
    "or CSV."
)


def open_source(path: Path, hints: Hints, name: str = "", known_as: str = "") -> Source:
    """For an upload, `name` is the file's own, and `known_as` what its memories name it by."""
    source = _open(path, hints, name, known_as or name)
    if source.keeps_ids and hints.type:
        raise NeedsHint("type", "A Rembric's memories keep their types.", "Leave out --type.")
    coverage = None
    if source.format in _EDITABLE:
        coverage = Coverage([known_as or name or places.Tree(path).source_of(path)])

    def read() -> Items:
        for item in source.read():
            if isinstance(item, Note):
                if coverage and item.outcome == "refused":
                    coverage.spared.update(coverage.sources)
            elif item.kind == kinds.MEMORY.name:
                item.fields.update({"type": hints.type} if hints.type else {})
                item.fields.update({"source": coverage.sources[0]} if coverage else {})
            yield item

    return source._replace(read=read, coverage=coverage or source.coverage, path=str(path))


def _open(path: Path, hints: Hints, name: str = "", known_as: str = "") -> Source:
    try:
        if path.is_dir():
            return _folder(path, hints)
        if not path.exists():
            raise NotFound(f"There is no file or folder {path}.")
        if not path.is_file():
            raise InvalidInput("A source is read twice, so it cannot be a pipe. Save it first.")
        with path.open("rb") as file:
            start = file.read(len(SQLITE_MARK))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    if start == SQLITE_MARK:
        return _database(path)
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise InvalidInput("This is a workbook or an archive. Save it as CSV, or unpack it.")
    return _text(TextFile(path, hints.encoding), name or path.name, known_as, hints)


def _folder(folder: Path, hints: Hints) -> Source:
    for name in imports.DATABASE_NAMES:
        if (folder / name).is_file():
            return _open(folder / name, hints)
    if chunks := sorted(folder.glob("chunks/*.jsonl.gz")):
        documents = Documents([TextFile(chunk) for chunk in chunks])
        return Source("engram sync folder", lambda: observations.engram(documents))
    return notes.folder(folder, hints)


def _database(path: Path) -> Source:
    with database(path) as opened:
        if "memories_memory" in opened.names:
            raise InvalidInput("This is a Rembric backup. `rembric restore` takes those.")
        found = [v for (table, column), v in _DATABASES.items() if column in opened.columns(table)]
    if not found:
        raise InvalidInput(_UNKNOWN)
    tool, reader = found[0]

    def read() -> Items:
        with database(path) as tables:
            yield from reader(tables)

    return Source(f"{tool} database", read, keeps_ids=reader is upstream.read)


def _text(file: TextFile, name: str, known_as: str, hints: Hints) -> Source:
    start, suffix = file.start(256 * 1024), Path(name.lower().removesuffix(".gz")).suffix

    def has(members: str) -> bool:
        return re.search(rf'"({members})"\s*:', start) is not None

    if not start.strip():
        raise InvalidInput("The file is empty.")
    if re.match(rf'\{{"format":\s*"{bundles.FORMAT}"', start):
        return notes.bundle(file, hints)
    if places.is_note(name.removesuffix(".gz")):
        return notes.one(file, name, known_as, hints)
    if re.search(r'^(?:[^\S\n]|\[)*+\{\s*"', start, re.MULTILINE) and suffix not in (
        ".csv",
        ".tsv",
    ):
        if re.search(rf'"format"\s*:\s*"{kinds.FORMAT}"', start):
            return Source("Rembric export", lambda: own.read(file), keeps_ids=True)
        if has("record"):
            raise InvalidInput("The export has lost its first line, the header.")
        if has("entityType|relationType"):
            whole = has("entities|relations")
            return Source("MCP memory server", lambda: graph.read(file, one_object=whole))
        for members, (tool, reader) in _DOCUMENTS.items():
            if has(members) and has("observations|sessions|summaries"):
                return _document(tool, reader, file)
        if has("|".join(lists.TEXTS)):
            listed = re.search(rf'"({"|".join(lists.LISTS)})"\s*:\s*\[\s*\{{', start) is not None
            return Source("mem0 or JSON list", lambda: lists.read(file, one_object=listed))
    looks_like_notes = start.lstrip().startswith(("# ", "## ", "---\n")) or "\n§\n" in start
    header = spreadsheet.find_header(file, hints.column)
    # A heading such as "# Memory" would pass for the header of a single column.
    if header and (suffix in (".csv", ".tsv") or len(header.headings) > 1 or not looks_like_notes):
        return Source("CSV", lambda: spreadsheet.read(file, header, hints), columns=header.names)
    if suffix in (".csv", ".tsv"):
        wanted = hints.column or "content"
        raise NeedsHint(
            "column",
            f"None of the first {spreadsheet.HEADER_WITHIN} lines names a `{wanted}` column.",
            "Name the one that holds the text with --column.",
            spreadsheet.likely_columns(file),
        )
    if looks_like_notes:
        return notes.one(file, name, known_as, hints)
    raise InvalidInput(_UNKNOWN)


def _document(tool: str, reader: Callable[[Documents], Items], file: TextFile) -> Source:
    return Source(f"{tool} export", lambda: reader(Documents([file])))
