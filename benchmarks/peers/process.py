"""A peer's process: no inherited environment, no network, and JSON-RPC on standard streams."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness.client import ToolFailed
from benchmarks.harness.report import progress

_WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]
_PATIENCE = 30

_OFFLINE = {"HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}


class Process:
    def __init__(self, command: Sequence[str], home: Path, settings: Mapping[str, str]) -> None:
        self._log = home / "process.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*_isolation(), *command],
                env={"PATH": os.defpath, "HOME": str(home), **_OFFLINE, **settings},
                cwd=home,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def ask(self, method: str, **params: object) -> Any:
        self._send({"id": 1, "method": method, "params": params})
        for line in self._replies:
            if not line.startswith(b"{") or "method" in (reply := json.loads(line)):
                continue
            if "error" in reply:
                raise ToolFailed(f"{method}: {reply['error']}")
            return reply["result"]
        raise self._failure()

    def greet(self) -> None:
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})

    def call(self, tool: str, /, **arguments: object) -> str:
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise ToolFailed(f"{tool}: {result}")
        return "".join(part["text"] for part in result["content"])

    def finish(self) -> str:
        """Waits for a command that ends by itself, and returns what it printed."""
        printed, _ = self._process.communicate()
        if self._process.returncode:
            raise self._failure()
        return printed.decode()

    def close(self) -> None:
        try:
            self._process.communicate(timeout=_PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()

    def _send(self, message: dict[str, object]) -> None:
        self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._requests.flush()

    def _failure(self) -> ToolFailed:
        return ToolFailed(f"The peer ended. {self._log} ends:\n{self._log.read_text()[-2000:]}")


@functools.cache
def _isolation() -> list[str]:
    check = [*_WITHOUT_NETWORK, "true"]
    if shutil.which("unshare") and not subprocess.run(check, capture_output=True).returncode:
        return _WITHOUT_NETWORK
    progress("unshare does not work here, so only their settings keep the peers off the network")
    return []
