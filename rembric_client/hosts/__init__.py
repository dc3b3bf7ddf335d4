"""One folder for each agent host, all of one shape.

hook.py         `handle(payload)` translates an event for `Conversation`, and returns what to print
setup.py        `HOST` is a `rembric_client.setup.host.Host`: how to connect it and how to check it
plugin          For a host without hook commands: code that it loads, which runs `rembric hook`
transcripts.py  `find(complain)` yields the conversations that the host keeps, for `backfill`
memories.py     `find(place)` yields the folders in which it keeps memories of its own, for `sync`
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Protocol

    from rembric_client.notes.bundles import Store
    from rembric_client.payloads import Json
    from rembric_client.projects import Place
    from rembric_client.setup.host import Host
    from rembric_client.transcripts.steps import Complain, Transcript

    class Hook(Protocol):
        def handle(self, payload: Json) -> Json | None: ...

    class Transcripts(Protocol):
        def find(self, complain: Complain) -> Iterator[Transcript]: ...

    class Memories(Protocol):
        def find(self, place: Place) -> Iterator[Store]: ...


NAMES = (
    "claude-code",
    "codex",
    "hermes",
    "opencode",
    "pi",
    "cursor",
    "gemini",
    "copilot",
    "vscode",
)
WITH_TRANSCRIPTS = ("claude-code", "codex", "hermes", "opencode", "pi")
WITH_MEMORIES = ("claude-code", "codex", "hermes")


def hook(name: str) -> Hook:
    module: Hook = _load(name, "hook")
    return module


def setup(name: str) -> Host:
    host: Host = _load(name, "setup").HOST
    return host


def transcripts(name: str) -> Transcripts:
    module: Transcripts = _load(name, "transcripts")
    return module


def memories(name: str) -> Memories:
    module: Memories = _load(name, "memories")
    return module


def _load(name: str, part: str) -> Any:
    module = f"{__name__}.{name.replace('-', '_')}.{part}"
    __import__(module)
    return sys.modules[module]
