"""The changes that connect a host. Each can be applied twice, and undone."""

from __future__ import annotations

import codecs
import json
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list
from rembric_client.setup import jsonc, toml

MARK = "Managed by `rembric connect`"


class Edit(Protocol):
    """A missing file reads as "". `apply` and `undo` raise `ValueError` if they cannot be safe."""

    path: Path
    summary: str

    def apply(self, text: str) -> str: ...

    def undo(self, text: str) -> str: ...


@dataclass
class OwnFile:
    """A file that is all ours. Its content holds `MARK`; one without is the user's, and stays."""

    path: Path
    summary: str
    content: str

    def apply(self, text: str) -> str:
        return self.content if not text or MARK in text else text

    def undo(self, text: str) -> str:
        return "" if MARK in text else text


class PluginFile(OwnFile):
    """Nothing works without it, so another's file in its place is an error."""

    def apply(self, text: str) -> str:
        if text and MARK not in text:
            raise ValueError("it is another plugin, which has to be removed first")
        return self.content


@dataclass
class Line:
    """One line, which holds `MARK`, at the end of a text file."""

    path: Path
    summary: str
    line: str

    def apply(self, text: str) -> str:
        if self.line in text:
            return text
        text = self.undo(text)
        return text + ("\n" if text and not text.endswith("\n") else "") + f"{self.line}\n"

    def undo(self, text: str) -> str:
        # Indented, it is in a block of the user's, and an empty block is a syntax error.
        lines = text.splitlines(keepends=True)
        return "".join(line for line in lines if MARK not in line or line[0].isspace())


@dataclass
class JsonValue:
    """An object that is there already keeps its other fields, except those named in `without`."""

    path: Path
    summary: str
    keys: tuple[str, ...]
    value: Any
    without: tuple[str, ...] = ()

    def apply(self, text: str) -> str:
        text, value = _as_json(text), self.value
        if isinstance(present := jsonc.get(text, self.keys), dict) and isinstance(value, dict):
            value = {k: v for k, v in present.items() if k not in self.without} | value
        return jsonc.put(text, self.keys, value)

    def undo(self, text: str) -> str:
        return text if jsonc.is_blank(text) else jsonc.delete(text, self.keys)


class JsonVersion(JsonValue):
    """Every hook in the file needs it, so it stays for as long as any other does."""

    def apply(self, text: str) -> str:
        return (
            text if not jsonc.is_blank(text) and jsonc.get(text, self.keys) else super().apply(text)
        )

    def undo(self, text: str) -> str:
        is_alone = not jsonc.is_blank(text) and jsonc.get(text) == {"version": self.value}
        return super().undo(text) if is_alone else text


@dataclass
class JsonItem:
    """Our item in a list that others share. It keeps its position when it changes."""

    path: Path
    summary: str
    keys: tuple[str, ...]
    value: Any
    is_ours: Callable[[Any], bool]

    def apply(self, text: str) -> str:
        text = _as_json(text)
        end = len(as_list(jsonc.get(text, self.keys)))
        return jsonc.put(text, (*self.keys, min(self.positions(text), default=end)), self.value)

    def undo(self, text: str) -> str:
        for position in reversed(self.positions(text)):
            text = jsonc.delete(text, (*self.keys, position))
        return text

    def positions(self, text: str) -> list[int]:
        items = [] if jsonc.is_blank(text) else as_list(jsonc.get(text, self.keys))
        return [position for position, item in enumerate(items) if self.is_ours(item)]


@dataclass
class TomlTable:
    path: Path
    summary: str
    keys: tuple[str, ...]
    values: Json
    without: tuple[str, ...] = ()

    def apply(self, text: str) -> str:
        return toml.put(text, self.keys, self.values, self.without)

    def undo(self, text: str) -> str:
        return toml.delete(text, self.keys)


@dataclass
class Change:
    """All that is to happen to one file."""

    path: Path
    edits: list[Edit]
    undoing: bool
    summaries: list[str]

    def carry_out(self, backups: Path, created: list[str]) -> None:
        """`created` lists the files that were not there before us: they go when we leave them."""
        # Read again: the host may have written to it while the user was deciding.
        text, encoding = read(self.path)
        text = _edited(self.path, text, self.edits, self.undoing)[0]
        target = self.path.resolve()  # Writing through a link keeps a dotfiles repository whole.
        try:
            if target.exists():
                backup = backups.joinpath(*self.path.parts[1:])
                files.write(str(backup), target.read_bytes(), durable=True)
            elif str(self.path) not in created:
                created.append(str(self.path))
            is_all_ours = all(isinstance(edit, OwnFile) for edit in self.edits)
            if text.strip() in ("", "{}") and (is_all_ours or str(self.path) in created):
                _remove(self.path if is_all_ours else target)
                return
            mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
            data = text.encode(encoding, "surrogateescape")
            files.write(str(target), data, mode=mode, durable=True)
            target.chmod(0o755 if text.startswith("#!") and is_all_ours else mode)
        except OSError as error:
            raise Trouble(f"Cannot write {self.path}: {error.strerror}.") from None


def plan(edits: Iterable[Edit], *, undoing: bool = False) -> list[Change]:
    """The files that would change. If one cannot be changed safely, `Trouble` stops them all."""
    by_path: dict[Path, list[Edit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    changes = []
    for path, its_edits in by_path.items():
        if summaries := _edited(path, read(path)[0], its_edits, undoing)[1]:
            if path.exists() and not os.access(path, os.W_OK):
                raise Trouble(f"{path} is read-only.", fix="Make it writable, and try again.")
            changes.append(Change(path, its_edits, undoing, summaries))
    return changes


def read(path: Path) -> tuple[str, str]:
    """The text and its encoding. Writing them back gives the same bytes."""
    try:
        data = path.read_bytes()
        encoding: str = json.detect_encoding(data)
        if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
            encoding += "-be"  # Or it would be written back in this machine's byte order.
        return data.decode(encoding, "surrogateescape"), encoding
    except FileNotFoundError:
        return "", "utf-8"
    except OSError as error:
        raise Trouble(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise Trouble(f"{path} is neither UTF-8 nor UTF-16.", fix="Save it as UTF-8.") from None


def backup_folder() -> Path:
    return Path(files.home("backups", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"))


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    if "rembric" in path.parent.name and not any(path.parent.iterdir()):
        path.parent.rmdir()


def _edited(path: Path, text: str, edits: list[Edit], undoing: bool) -> tuple[str, list[str]]:
    summaries = []
    for edit in reversed(edits) if undoing else edits:
        try:
            before, text = text, edit.undo(text) if undoing else edit.apply(text)
        except ValueError as error:
            fix = "It was left alone. Repair it, and try again."
            raise Trouble(f"Cannot change {path}: {error}.", fix=fix) from None
        if text != before and edit.summary not in summaries:
            summaries.append(edit.summary)
    return text, summaries


def _as_json(text: str) -> str:
    if not jsonc.is_blank(text):
        return text
    newline = jsonc.newline_of(text)
    return f"{text}{newline if text.strip() else ''}{{}}{newline}"
