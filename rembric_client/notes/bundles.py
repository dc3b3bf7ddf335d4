"""Packs notes for the server, each with what its place says about it, and without its secrets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, Union

from rembric_client import files, limits
from rembric_client.notes.places import LeftOut, NoteFile, Tree
from rembric_client.payloads import Json, encode
from rembric_client.redaction import private_spans, redact
from rembric_client.text import repair

FORMAT = "rembric-notes"


class Read(NamedTuple):
    file: NoteFile
    text: str


Found = Union[Read, LeftOut]


def read(path: Path, file: NoteFile, encoding: str = "") -> Found:
    try:
        with path.open("rb") as opened:
            data = opened.read(limits.NOTE_BYTES + 1)
        if len(data) > limits.NOTE_BYTES:
            cause = f"A note may have up to {limits.NOTE_BYTES:,} bytes."
        else:
            text = (data.decode(encoding) if encoding else files.decode(data)).lstrip("\ufeff")
            return Read(file, text.replace("\r\n", "\n").replace("\r", "\n"))
    except OSError as error:
        cause = f"The file cannot be read: {error.strerror}."
    except LookupError:
        cause = f"There is no encoding {encoding!r}."
    except UnicodeError:
        cause = "Save the file as UTF-8, or name its encoding, as in --encoding cp1252."
    return LeftOut(file.name, file.source, "refused", cause)


def of_path(path: Path, encoding: str) -> bytes:
    tree = Tree(path)
    found = (
        read(each, tree.describe(each), encoding) if isinstance(each, Path) else each
        for each in (tree.walk() if path.is_dir() else [path])
    )
    return pack([tree.source_of(path)], found)


def pack(covers: list[str], found: Iterable[Found]) -> bytes:
    """A file within `covers` that is not in the bundle is one that has been deleted."""
    lines = ({"format": FORMAT, "covers": covers}, *(n for each in found for n in _lines(each)))
    return b"".join(encode(line) + b"\n" for line in lines)


def _lines(found: Found) -> Iterator[Json]:
    if isinstance(found, LeftOut):
        yield {"leftOut": found}
        return
    file, text = found.file, repair(found.text)
    yield {"file": asdict(file), "text": redact(text)}
    is_open = any(end == len(text) for _, end in private_spans(text))
    if is_open and not text.lower().endswith("</private>"):
        reason = "<private> is never closed, so the rest of the file is left out."
        yield {"leftOut": LeftOut(file.name, file.source, "refused", reason)}


class Store(NamedTuple):
    """One folder of a host's memories. `scope` is the checkout, if only its part is read."""

    folder: str
    read: Callable[[], Iterable[Found]]
    is_loaded: bool = True
    scope: str = ""
