"""Lets a person reword a text in their own editor."""

from __future__ import annotations

import io
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.redaction import redact
from rembric_client.text import one_line

HEADERS = ("title", "type", "tags")


@contextmanager
def changes_to(wording: Json) -> Iterator[Json]:
    """Yields the fields that were changed. If the block fails, the file stays, and is named."""
    path = files.home("edits", f"{os.urandom(4).hex()}.md")
    names = [name for name in HEADERS if name in wording]
    values = (", ".join(wording[n]) if n == "tags" else one_line(wording[n]) for n in names)
    head = "".join(f"{name.title()}: {value}\n" for name, value in zip(names, values))
    original = f"{head}\n{wording['content']}\n".encode()
    files.write(path, original)
    try:
        _open(path)
        before, after = _read(original, names), _read(files.read(path), names)
        yield {name: _scrubbed(value) for name, value in after.items() if value != before[name]}
    except Trouble as trouble:
        if files.read(path) in (original, b""):
            files.remove(path)
            raise
        raise Trouble(str(trouble), fix=f"Your text is in {path}.") from None
    files.remove(path)


def _open(path: str) -> None:
    is_windows = os.name == "nt"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    editor = editor or ("notepad" if is_windows else "vi")
    quoted = f'"{path}"' if is_windows else shlex.quote(path)
    # Through the shell, as git does it, since people set it to things like `code --wait`.
    if status := subprocess.run(f"{editor} {quoted}", shell=True).returncode:
        raise Trouble(f"Your editor, {editor}, ended with status {status}. Nothing was saved.")


def _read(data: bytes, names: list[str]) -> Json:
    try:
        text = io.StringIO(files.decode(data), newline=None).read().lstrip("\ufeff")
    except UnicodeError:
        raise Trouble("The file is neither UTF-8 nor UTF-16.") from None
    if not text.strip():
        raise Trouble("The file is empty, so nothing was saved.")
    lines, fields = text.split("\n"), Json()
    while names and lines and (line := lines.pop(0)).strip():
        name, colon, value = line.partition(":")
        if not colon or name.strip().lower() not in names:
            known = ", ".join(name.title() for name in names)
            raise Trouble(f"Only {known} may stand above the first empty line.")
        fields[name.strip().lower()] = value.strip()
    if "tags" in names:
        fields["tags"] = list(filter(None, map(str.strip, fields.get("tags", "").split(","))))
    return {**fields, "content": "\n".join(lines).strip("\n").rstrip()}


def _scrubbed(value: str | list[str]) -> str | list[str]:
    scrubbed = redact(value) if isinstance(value, str) else list(map(redact, value))
    if scrubbed != value:
        print("A secret or private span was removed from it.")
    return scrubbed
