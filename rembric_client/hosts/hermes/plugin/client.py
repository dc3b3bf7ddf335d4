"""Runs the installed Rembric client, which does all the redacting, spooling and sending."""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

logger = logging.getLogger(__name__)

Json = dict[str, Any]

HOOK_SECONDS = 5
HANDSHAKE_SECONDS = 6
CALL_SECONDS = 130
BROKEN = "The Rembric client did not answer. Run `rembric doctor`."
# `rembric connect` writes it. A copy that Hermes installed has none until it is set up.
COMMANDS = Path(__file__).with_name("commands.json")
NO_COMMANDS: Json = {"needs": [COMMANDS], "hook": [], "bridge": []}


def install() -> None:
    """Has the server's own installer put its client on this machine, and connect Hermes."""
    url = os.environ.get("REMBRIC_SERVER_URL") or input("\n  The Rembric server's address: ")
    try:
        with urlopen(f"{url.strip().rstrip('/')}/client/install.py", timeout=30) as response:
            script = response.read()
    except (OSError, ValueError) as error:
        raise RuntimeError(f"Cannot get the client from {url}: {error}.") from None
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "install.py")).write_bytes(script)
        unasked = [] if sys.stdin.isatty() else ["--yes"]
        if subprocess.run([sys.executable, "-I", path, "hermes", *unasked]).returncode:
            raise RuntimeError("Hermes was not connected.")


class Offer(NamedTuple):
    """What the MCP server gives an agent."""

    instructions: str
    tools: list[Json]


class Client:
    def __init__(self, settings: Json, directory: str) -> None:
        self.settings, self.directory = settings, directory
        self.commands = json.loads(COMMANDS.read_bytes()) if COMMANDS.exists() else NO_COMMANDS

    @property
    def is_installed(self) -> bool:
        return all(map(os.path.exists, self.commands["needs"]))

    def hook(self, event: Json) -> Json:
        """Never raises. A hook that fails has an empty reply."""
        payload = {**event, "cwd": self.directory, "settings": self.settings}
        return next(iter(self._exchange(self.commands["hook"], [payload], HOOK_SECONDS)), {})

    def health(self) -> Json:
        return self.hook({"hook_event_name": "Health"}) or {"ok": False, "detail": BROKEN}

    @cached_property
    def offer(self) -> Offer:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        hello["clientInfo"] = {"name": "hermes", "version": "1"}
        results = self._mcp({"initialize": hello, "tools/list": {}}, HANDSHAKE_SECONDS)
        instructions = results.get("initialize", {}).get("instructions", "")
        return Offer(instructions, results.get("tools/list", {}).get("tools", []))

    def call_tool(self, name: str, arguments: Json, session: str) -> str:
        call = {"tools/call": {"name": name, "arguments": arguments}}
        result = self._mcp(call, CALL_SECONDS, REMBRIC_SESSION=session).get("tools/call", {})
        text = "".join(part.get("text", "") for part in result.get("content", ()))
        return text if text.startswith("{") else json.dumps({"error": text or BROKEN})

    def _mcp(self, requests: dict[str, Json], seconds: float, **variables: str) -> Json:
        messages = [
            {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            for method, params in requests.items()
        ]
        command = [*self.commands["bridge"], "--directory", self.directory]
        replies = self._exchange(command, messages, seconds, stays_open=True, **variables)
        return {reply.get("id", ""): reply.get("result", {}) for reply in replies}

    def _exchange(
        self,
        command: list[str],
        messages: list[Json],
        seconds: float,
        stays_open: bool = False,
        **variables: str,
    ) -> list[Json]:
        """A hook reads to the end of its input, whereas the bridge takes that for a goodbye."""
        if not self.is_installed:
            return []
        if self.settings["project"]:
            variables["REMBRIC_PROJECT_SLUG"] = self.settings["project"]
        data = "".join(f"{json.dumps(message, default=str)}\n" for message in messages).encode()
        try:
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | variables,
                start_new_session=True,  # Ctrl-C in Hermes is not meant for it.
            ) as process:
                assert process.stdin
                assert process.stdout
                finished = threading.Event()
                _kill_unless(finished, process, seconds)
                process.stdin.write(data)
                process.stdin.flush() if stays_open else process.stdin.close()
                lines = [process.stdout.readline() for _ in messages]
            finished.set()
            return [json.loads(line) for line in lines if line]
        except (OSError, ValueError) as error:
            logger.warning("Rembric: the client failed: %s", error)
            return []


def _kill_unless(
    finished: threading.Event, process: subprocess.Popen[bytes], seconds: float
) -> None:
    def watch() -> None:
        if not finished.wait(seconds):
            process.kill()

    _start(watch)


def _start(job: Callable[[], None]) -> bool:
    """False while Python 3.12 or later is exiting, when no thread can start."""
    try:
        threading.Thread(target=job, name="rembric", daemon=True).start()
    except RuntimeError:
        return False
    return True


class Writer:
    """Does its jobs one at a time and in order, on a thread that lives while it has any."""

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], object]] = deque()
        self._changed = threading.Condition()

    def add(self, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs.append(job)
            is_first = len(self._jobs) == 1
        if is_first and not _start(self._work):
            self._work()

    def wait(self, seconds: float) -> int:
        """Returns how many jobs are left."""
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs, seconds)
            return len(self._jobs)

    def _work(self) -> None:
        while True:
            try:
                self._jobs[0]()
            except Exception:
                logger.exception("Rembric: a write failed.")
            with self._changed:
                self._jobs.popleft()
                if not self._jobs:
                    self._changed.notify_all()
                    return
