"""What the hooks of one conversation remember from one process to the next."""

from __future__ import annotations

import os
import time

from rembric_client import files
from rembric_client.payloads import Json, as_list, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DAY = 24 * 3600
_KEPT_SECONDS = {"sessions": 30 * _DAY, "calls": 3600}


class State:
    def __init__(self, session: str) -> None:
        self.path = files.scratch("sessions", f"{session}.json")
        self.values = files.read_record(self.path)

    def get(self, name: str) -> Any:
        return self.values.get(name)

    def text(self, name: str) -> str:
        return as_text(self.values.get(name))

    def items(self, name: str) -> list[Any]:
        return as_list(self.values.get(name))

    def update(self, changes: Json) -> None:
        """Hooks run side by side, so each stores only what it changed. None removes a value."""
        if all(self.values.get(name) == value for name, value in changes.items()):
            return
        self.values |= changes
        try:
            with files.Lock("sessions", 0.2, folder=files.scratch()):
                merged = files.read_record(self.path) | changes
                files.write_record(self.path, {n: v for n, v in merged.items() if v is not None})
        except OSError:
            return  # Recall still works on a full disk; the spool reports the cause.

    def append(self, name: str, items: list[Any], most: int) -> None:
        """Adds to the end of a list as it is stored now, which another hook may have changed."""
        if not items:
            return

        def joined(values: Json) -> list[Any]:
            return ([each for each in as_list(values.get(name)) if each not in items] + items)[
                -most:
            ]

        self.values[name] = joined(self.values)
        try:
            with files.Lock("sessions", 0.5, folder=files.scratch()):
                stored = files.read_record(self.path)
                files.write_record(self.path, {**stored, name: joined(stored)})
        except OSError:
            return


def recent() -> list[tuple[str, Json]]:
    """Each conversation's id and state, the latest first."""
    paths = [path for path in files.listed(files.scratch("sessions")) if path.endswith(".json")]
    paths.sort(key=files.modified, reverse=True)
    return [(os.path.basename(path)[:-5], files.read_record(path)) for path in paths[:200]]


def last_heard(host: str) -> float:
    """When a session of the host last started, prompted, replied or ended; 0 for never."""
    return max(
        (known.get("at", 0) for _, known in recent() if known.get("host") == host), default=0
    )


def claim_call(call_id: str, session: str) -> None:
    """Tells the bridge which conversation is about to call one of our tools."""
    files.write(files.scratch("calls", files.key_for(call_id)), session.encode())


def session_of_call(call_id: str) -> str:
    path = files.scratch("calls", files.key_for(call_id))
    session = files.read(path).decode()
    files.remove(path)
    return session


def forget_old() -> None:
    drafts = [path for path in files.listed(files.home("spool")) if path.endswith(".draft")]
    groups = [(files.listed(files.scratch(name)), kept) for name, kept in _KEPT_SECONDS.items()]
    for paths, kept in (*groups, (drafts, _DAY)):
        for path in paths:
            if files.modified(path) < time.time() - kept:
                files.remove(path)


def news_path() -> str:
    """A line about the latest runs of the distiller, until a hook has shown it."""
    return files.home("distillation.news")
