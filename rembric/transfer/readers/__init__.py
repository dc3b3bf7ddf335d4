"""Tells a source's format from what it holds, and gives the reader for it."""

import re
from collections.abc import Callable
from pathlib import Path

from memories.errors import InvalidInput, NotFound
from rembric.transfer import kinds
from rembric.transfer.readers import graph, markdown, observations, own, spreadsheet, upstream
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Hints, Items, Source
from rembric.transfer.readers.tables import SQLITE_MARK, Database, Documents, database

_DATABASE_NAMES = ("data.db", "engram.db", "claude-mem.db", "memory.db")
# A table and a column that only this tool has.
_DATABASES: dict[tuple[str, str], tuple[str, Callable[[Database], Items]]] = {
    ("memory", "replaces"): ("Rembric (TypeScript)", upstream.read),
    ("sdk_sessions", "project"): ("claude-mem", observations.claude_mem),
    ("sessions", "project_path"): ("open-mem", observations.open_mem),
    ("sessions", "directory"): ("engram", observations.engram),
}
# Members that only this tool's export has, tried in this order.
_DOCUMENTS = {
    "exportedAtEpoch|memory_session_id|sdk_session_id": ("claude-mem", observations.claude_mem),
    "exportedAt|sessionId": ("open-mem", observations.open_mem),
    "session_id|directory|prompts": ("engram", observations.engram),
}
_UNKNOWN = (
    "The format is not one that Rembric reads: its own export, a Rembric, engram, claude-mem or "
    "open-mem database or export, the MCP memory server's file, Markdown (.md), or CSV."
)


def open_source(path: Path, hints: Hints, name: str = "") -> Source:
    """`name` is the file's own, where it is stored under another."""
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
    return _text(TextFile(path, hints.encoding), name or path.name, hints)


def _folder(folder: Path, hints: Hints) -> Source:
    for name in _DATABASE_NAMES:
        if (folder / name).is_file():
            return open_source(folder / name, hints)
    if chunks := sorted(folder.glob("chunks/*.jsonl.gz")):
        documents = Documents([TextFile(chunk) for chunk in chunks])
        return Source("engram sync folder", lambda: observations.engram(documents))
    if next(markdown.notes_in(folder), None) is None:
        raise InvalidInput(
            "The folder holds no Markdown notes, and no database that Rembric reads."
        )
    return Source("Markdown folder", lambda: markdown.read_folder(folder, hints))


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


def _text(file: TextFile, name: str, hints: Hints) -> Source:
    start, suffix = file.start(256 * 1024), Path(name.lower().removesuffix(".gz")).suffix

    def has(members: str) -> bool:
        return re.search(rf'"({members})"\s*:', start) is not None

    if not start.strip():
        raise InvalidInput("The file is empty.")
    if suffix in markdown.SUFFIXES:
        return Source("Markdown", lambda: markdown.read(file, name, hints))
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
    looks_like_notes = start.lstrip().startswith(("# ", "## ", "---\n"))
    header = spreadsheet.find_header(file)
    # A heading such as "# Memory" would pass for the header of a single column.
    if header and (suffix in (".csv", ".tsv") or len(header.headings) > 1 or not looks_like_notes):
        return Source("CSV", lambda: spreadsheet.read(file, header, hints))
    if suffix in (".csv", ".tsv"):
        raise InvalidInput(
            f"None of the first {spreadsheet.HEADER_WITHIN} lines names a `content` column."
        )
    if looks_like_notes:
        return Source("Markdown", lambda: markdown.read(file, name, hints))
    raise InvalidInput(_UNKNOWN)


def _document(tool: str, reader: Callable[[Documents], Items], file: TextFile) -> Source:
    return Source(f"{tool} export", lambda: reader(Documents([file])))
