"""Markdown notes and rule files: one, a folder of them, or those that a client has sent."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from memories import limits
from memories.errors import InvalidInput
from rembric.transfer.readers import json_values
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.notes import decisions, exported, markdown
from rembric.transfer.readers.records import Coverage, Hints, Items, Note, Record, Source
from rembric_client.notes import places
from rembric_client.notes.places import LeftOut, NoteFile

Found = tuple[NoteFile, Callable[[], str]] | LeftOut


class _Line(BaseModel):
    """One line of a client's bundle, as docs/hook-protocol.md describes it."""

    covers: list[Annotated[str, Field(pattern=r"^[^\x00]*$")]] = []
    file: NoteFile | None = None
    text: str = Field("", max_length=limits.IMPORT_NOTE_FILE_BYTES)
    left_out: tuple[str, str, Literal["skipped", "refused"], str] | None = Field(
        None, alias="leftOut"
    )


def one(file: TextFile, name: str, known_as: str, hints: Hints) -> Source:
    """An upload is stored under another name, so only its own tells anything about it."""
    if known_as:
        note = replace(places.by_name(name), source=known_as)
    else:
        note = places.Tree(file.path).describe(file.path)
    coverage = Coverage([note.source])
    found = [(note, partial(_text, file))]
    return Source("Markdown", lambda: _read(found, hints, coverage, named=False), False, coverage)


def folder(path: Path, hints: Hints) -> Source:
    tree = places.Tree(path)
    if not any(isinstance(each, Path) for each in tree.walk()):
        cause = "The folder holds no Markdown notes, and no database that Rembric reads."
        names = ", ".join(each.name for each in tree.walk() if isinstance(each, LeftOut))
        raise InvalidInput(f"{cause} Skipped: {names[:200]}." if names else cause)

    def text(path: Path) -> str:
        return _text(TextFile(path, hints.encoding))

    def found() -> Iterator[Found]:
        for each in tree.walk():
            yield (tree.describe(each), partial(text, each)) if isinstance(each, Path) else each

    coverage = Coverage([tree.source_of(path)])
    return Source("Markdown folder", lambda: _read(found(), hints, coverage), False, coverage)


def bundle(file: TextFile, hints: Hints) -> Source:
    def found() -> Iterator[Found]:
        for line in _lines(file):
            if line.file:
                yield line.file, partial(str, line.text)
            elif line.left_out:
                yield LeftOut(*line.left_out)

    coverage = Coverage([source for line in _lines(file) for source in line.covers])
    if len(coverage.sources) > limits.IMPORT_COVERS:
        raise InvalidInput(f"covers: name up to {limits.IMPORT_COVERS} files and folders.")
    return Source("Markdown", lambda: _read(found(), hints, coverage), False, coverage)


def _lines(file: TextFile) -> Iterator[_Line]:
    """A damaged bundle is refused whole: a missing file would be taken for a deleted one."""
    for row in json_values.objects(file):
        if isinstance(row, Note):
            raise InvalidInput(f"{row.where}: {row.reason}")
        try:
            yield _Line.model_validate(row[1])
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(f"{row[0]}, {problem['loc'][0]}: {problem['msg']}.") from None


def _read(found: Iterable[Found], hints: Hints, coverage: Coverage, *, named: bool = True) -> Items:
    log = decisions.Log()
    for each in found:
        if isinstance(each, LeftOut):
            coverage.spared.add(each.source)
            yield Note(
                each.name, "refused" if each.outcome == "refused" else "skipped", each.reason
            )
            continue
        file, prefix = each[0], f"{each[0].name}, " if named else ""
        try:
            whole = each[1]()
        except InvalidInput as problem:
            if not named:
                raise
            items: Iterable[Record | Note] = [Note(file.name, "refused", problem.message)]
        else:
            if exported.is_ours(whole):
                items = exported.read(whole, prefix)
            else:
                items = markdown.Reader(file, hints, log, prefix).read(whole)
        for item in items:
            if isinstance(item, Note) and item.outcome == "refused":
                coverage.spared.add(file.source)
            yield item
    yield from log.settled()


def _text(file: TextFile) -> str:
    whole = file.start(limits.IMPORT_NOTE_FILE_BYTES + 1)
    if len(whole) > limits.IMPORT_NOTE_FILE_BYTES:
        raise InvalidInput(f"A note may have up to {limits.IMPORT_NOTE_FILE_BYTES:,} characters.")
    return whole
