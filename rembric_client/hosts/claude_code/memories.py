from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client import files, git
from rembric_client.hosts.claude_code.setup import HOST
from rembric_client.notes import bundles, places
from rembric_client.notes.bundles import Store
from rembric_client.payloads import Json, as_text, parse_object
from rembric_client.projects import Place
from rembric_client.text import repair

_LONGEST_NAME = 200  # A longer one is cut, and gets a hash.


def find(place: Place) -> Iterator[Store]:
    own, local = _settings(HOST.folder / "settings.json"), {}
    local_path = Path(place.main, ".claude", "settings.local.json")
    # A file that came with the repository must not choose which folder is sent.
    if local_path.is_file() and git.is_untracked(str(local_path), 10):
        local = _settings(local_path)
    settings = own | local
    is_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
    is_loaded = settings.get("autoMemoryEnabled") is not False and not is_off
    folder, audience = _default_folder(place.main), places.BY_TYPE
    if moved := as_text(settings.get("autoMemoryDirectory")):
        folder = Path(place.main, os.path.expanduser(moved))
        if "autoMemoryDirectory" not in local:  # Then it holds the notes of every repository.
            audience = places.PERSON
    yield Store(str(folder), partial(_read, folder, audience), is_loaded)


def _default_folder(checkout: str) -> Path:
    name = re.sub(r"[^A-Za-z0-9]", lambda other: "-" * (1 + (ord(other[0]) > 0xFFFF)), checkout)
    projects = HOST.folder / "projects"
    cut = list(projects.glob(f"{name[:_LONGEST_NAME]}-*")) if name[_LONGEST_NAME:] else []
    if len(cut) == 1:
        return cut[0] / "memory"
    return projects / name / "memory"


def _read(folder: Path, audience: str) -> Iterator[bundles.Found]:
    for each in places.Tree(folder).walk() if folder.is_dir() else ():
        if isinstance(each, Path):
            name = repair(each.relative_to(folder).as_posix())
            yield bundles.read(each, places.NoteFile(name, audience=audience))
        else:
            yield each._replace(name=each.name + "/" * each.source.endswith("/"))


def _settings(path: Path) -> Json:
    data = files.read(str(path))
    return parse_object(files.decode(data, "replace"))
