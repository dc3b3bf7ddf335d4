"""One folder for each agent host, all of one shape.

hook.py         `handle(payload)` translates an event for `Conversation`, and returns what to print
setup.py        `HOST` is a `rembric_client.setup.host.Host`: how to connect it and how to check it
plugin          For a host without hook commands: code that it loads, which runs `rembric hook`
transcripts.py  `find(complain)` yields the conversations that the host keeps, for `backfill`
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Protocol

    from rembric_client.backfill.transcripts import Complain, Transcript
    from rembric_client.payloads import Json
    from rembric_client.setup.host import Host

    class Hook(Protocol):
        def handle(self, payload: Json) -> Json | None: ...

    class Transcripts(Protocol):
        def find(self, complain: Complain) -> Iterator[Transcript]: ...


NAMES = ("claude-code", "codex", "hermes", "opencode", "pi", "cursor", "gemini")
WITH_TRANSCRIPTS = ("claude-code", "codex", "hermes", "opencode", "pi")


def hook(name: str) -> Hook:
    module: Hook = _load(name, "hook")
    return module


def setup(name: str) -> Host:
    host: Host = _load(name, "setup").HOST
    return host


def transcripts(name: str) -> Transcripts:
    module: Transcripts = _load(name, "transcripts")
    return module


def _load(name: str, part: str) -> Any:
    module = f"{__name__}.{name.replace('-', '_')}.{part}"
    __import__(module)
    return sys.modules[module]
