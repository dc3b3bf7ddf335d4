"""Hermes keeps these for a person, whatever the folder, so they are personal everywhere."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client.hosts.hermes.setup import HOST
from rembric_client.notes import bundles, places
from rembric_client.notes.bundles import Store
from rembric_client.projects import Place


def find(place: Place) -> Iterator[Store]:
    """Other profiles are kept apart on purpose. `HERMES_HOME` names one."""
    folder = HOST.folder / "memories"
    yield Store(str(folder), partial(_read, folder))


def _read(folder: Path) -> Iterator[bundles.Found]:
    for name in ("MEMORY.md", "USER.md"):
        if (folder / name).exists():
            yield bundles.read(folder / name, places.NoteFile(name, audience=places.PERSON))
