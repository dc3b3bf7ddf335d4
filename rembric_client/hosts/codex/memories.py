"""One file serves every project, so only the groups of tasks that ran in this checkout are read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client import files
from rembric_client.hosts.codex.setup import HOST
from rembric_client.notes import bundles, places
from rembric_client.notes.bundles import Store
from rembric_client.projects import Place

_GROUP = re.compile(r"^(?=# Task Group:)", re.MULTILINE)
_SECTION = re.compile(r"^(?=## )", re.MULTILINE)
_APPLIES_TO = re.compile(r"^applies_to:([^;\n]*)", re.MULTILINE)
_BETWEEN_FOLDERS = re.compile(r"cwd=|,\s|\s(?:and|or|plus)\s|\s\(")


def find(place: Place) -> Iterator[Store]:
    settings = files.read(str(HOST.folder / "config.toml"))
    is_off = re.search(rb"^\s*(features\.|use_)?memories\s*=\s*false", settings, re.MULTILINE)
    path = HOST.folder / "memories" / "MEMORY.md"
    yield Store(str(path.parent), partial(_read, path, place), not is_off, place.main)


def _read(path: Path, place: Place) -> Iterator[bundles.Found]:
    if not path.exists():
        return
    whole = bundles.read(path, places.NoteFile(path.name))
    if not isinstance(whole, bundles.Read):
        yield whole
        return
    texts: dict[str, str] = {}
    for group in _GROUP.split(whole.text)[1:]:
        ours = [_is_within(folder, place) for folder in _folders(group)]
        if any(ours):
            # What it learned partly in another repository is not for this one's team.
            audience = places.BY_TYPE if all(ours) else places.PERSON_HERE
            kept = [part for part in _SECTION.split(group)[1:] if not part.startswith("## Task ")]
            texts[audience] = "".join([texts.get(audience, ""), "\n# Task Group: here\n\n", *kept])
    for audience, text in texts.items():
        yield bundles.Read(places.NoteFile(path.name, audience=audience), text)


def _folders(group: str) -> list[str]:
    named = _BETWEEN_FOLDERS.split(found[1]) if (found := _APPLIES_TO.search(group)) else []
    folders = (each.strip(" `\"'").removeprefix("\\\\?\\") for each in named)
    return list(filter(os.path.isabs, map(os.path.expanduser, filter(str.isprintable, folders))))


def _is_within(folder: str, place: Place) -> bool:
    there = Place(folder)
    if there.root:
        return there.main == place.main
    return Path(there.directory).is_relative_to(place.main)
