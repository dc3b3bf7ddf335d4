"""The installed hooks as whole processes, beside the least that any Python hook could cost."""

import json
import shlex
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.harness import data
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import serving
from benchmarks.harness.timing import time_in_turns
from tests.machine import Machine

SLUG = "hadoop"
PROMPTS_IN_A_SESSION = 10


def run(options: Options) -> list[Table]:
    size, rounds = options.size(50_000, quick=500), options.size(205, quick=45)
    corpus = data.hadoop(options.data)
    with serving(options, {SLUG: size}) as rembric, tempfile.TemporaryDirectory() as folder:
        hooks = Hooks(Path(folder), rembric.server.url, rembric.token)
        rembric.client(SLUG).call("memory.search", query="load the index")
        inputs = list(enumerate(corpus.texts[:: len(corpus.texts) // rounds][:rounds]))
        actions: dict[str, Callable[[tuple[int, data.Text]], object]] = {
            "bare": lambda _: hooks.bare(),
            "prompt": lambda each: hooks.prompt(each[0], each[1].title),
            "shell": lambda each: hooks.shell(each[1].content[:2000]),
            "read": lambda each: hooks.read(each[1].content[:2000]),
        }
        times = time_in_turns(actions, inputs)
        hooks.machine.settle()
        stored = len(hooks.machine.activity("--kind", "tool"))
    if stored != 2 * rounds or hooks.blocks < rounds / 2:
        raise SystemExit(f"The hooks did not work: {stored} calls stored, {hooks.blocks} blocks.")
    table, bare = Table("Hooks, as whole processes"), times["bare"].median
    table.ratio("Capture of a command", times["shell"].median, bare, at_most=1.6)
    table.ratio("Capture of a file read", times["read"].median, bare, at_most=1.6)
    table.ratio(f"Prompt, at {size:,} memories", times["prompt"].median, bare, at_most=2)
    table.add("Prompt, 95th percentile", times["prompt"].p95, "ms")
    return [table]


class Hooks:
    """Runs the very command that `rembric connect` gave Claude Code, through a shell as it does."""

    def __init__(self, folder: Path, url: str, token: str, slug: str = SLUG) -> None:
        self.machine: Any = Machine(folder)
        variables = {"REMBRIC_SERVER_URL": url, "REMBRIC_API_TOKEN": token}
        self.machine.run("connect", "claude-code", "--yes", **variables)
        self.machine.run("init", slug)
        settings = json.loads((self.machine.home / ".claude/settings.json").read_text())
        self.command = settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
        self.python = next(word for word in shlex.split(self.command) if word != "{")
        self.session = self.turn = ""
        self.blocks = 0

    def bare(self) -> None:
        self._run([self.python, "-I", "-S", "-c", "import json, socket"], {})

    def prompt(self, number: int, text: str) -> None:
        if number % PROMPTS_IN_A_SESSION == 0:
            self.session = str(uuid.uuid4())
        self.turn = str(uuid.uuid4())
        self.blocks += b"additionalContext" in self._hook("UserPromptSubmit", prompt=text)

    def reply(self, text: str) -> None:
        self._hook("Stop", last_assistant_message=text)

    def shell(self, output: str) -> None:
        self._tool("Bash", {"command": "mvn -q test -pl hadoop-common"}, {"stdout": output})

    def read(self, content: str) -> None:
        path = str(self.machine.repository / "src/Report.java")
        self._tool("Read", {"file_path": path}, {"file": {"content": content}})

    def _tool(self, name: str, given: dict[str, str], response: object) -> None:
        call = {"tool_name": name, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        self._hook("PostToolUse", **call, tool_response=response)

    def _hook(self, event: str, **fields: object) -> bytes:
        place = {"session_id": self.session, "cwd": str(self.machine.repository)}
        payload = {**place, "prompt_id": self.turn, "hook_event_name": event, **fields}
        return self._run(["/bin/sh", "-c", self.command], payload)

    def _run(self, command: list[str], payload: dict[str, object]) -> bytes:
        given = json.dumps(payload).encode()
        return subprocess.check_output(command, input=given, env=self.machine.env)
