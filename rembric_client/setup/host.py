"""What `connect`, `disconnect` and `doctor` need to know of a host."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import TRIAL, Json, as_list, as_object, as_text, encode, parse_object
from rembric_client.setup import edits, releases, shells
from rembric_client.setup.edits import Edit, JsonItem

SERVER_NAME = "rembric"
MARKETPLACE = "rembric-memory"
PERMISSION = "permission to use the memory tools"
TRIAL_SECONDS = 30
OTHER_MEMORY_TOOLS = (
    "claude-mem",
    "mubit",
    "engram",
    "open-mem",
    "mem0",
    "supermemory",
    "rembric@",
)


class Host:
    name: str
    title: str
    program: str
    # Printed after `connect`: what the user has still to do.
    next_step = "Start a new session."
    # A pattern below `folder` for the files that the host writes while it is used.
    transcripts = ""
    # Files below `folder` that `connect` leaves alone, and that may name another memory tool.
    other_settings: tuple[str, ...] = ()
    # Whether code of ours, inside the host, starts the hook. Otherwise one of these shells does.
    has_plugin = False
    posix_shell = shells.Posix()
    windows_shell: shells.Posix | shells.PowerShell = shells.PowerShell()

    @property
    def folder(self) -> Path:
        """Where the host keeps the user's settings."""
        raise NotImplementedError

    def edits(self) -> list[Edit]:
        raise NotImplementedError

    def problems(self) -> Iterator[Trouble]:
        """Why its hooks would not run, although every edit is in place."""
        return iter(())

    def is_present(self) -> bool:
        return self.folder.is_dir() or bool(shutil.which(self.program))

    def last_used(self) -> float:
        paths = self.folder.glob(self.transcripts) if self.transcripts else ()
        return max((files.modified(str(path)) for path in paths), default=0)

    def other_memory_tools(self) -> list[str]:
        paths = {edit.path for edit in self.edits() if not isinstance(edit, edits.OwnFile)}
        paths |= {self.folder / name for name in self.other_settings}
        text = "".join(edits.read(path)[0] for path in paths).lower()
        text = text.replace(f"{SERVER_NAME}@{MARKETPLACE}", "")  # Our plugin gives way by itself.
        starts = ('"', ".", "/", "@")
        return [
            "an earlier Rembric plugin" if name == "rembric@" else name
            for name in OTHER_MEMORY_TOOLS
            if any(start + name in text for start in starts)
        ]

    @property
    def shell(self) -> shells.Posix | shells.PowerShell:
        return self.windows_shell if shells.IS_WINDOWS else self.posix_shell

    @property
    def hook_command(self) -> str:
        return self.shell.harmless(releases.command("hook", self.name))

    def hook_call(self, event: bytes) -> tuple[list[str], bytes]:
        """The process that the host starts for an event, and its standard input."""
        if self.has_plugin:
            return releases.command("hook", self.name), event
        return self.shell.command(self.hook_command), event

    def try_hook(self) -> None:
        """Runs the installed hook as the host would. Raises unless an event gets there and back."""
        trial = {TRIAL: os.urandom(4).hex()}
        command, event = self.hook_call(encode(trial))
        try:
            done = subprocess.run(command, input=event, capture_output=True, timeout=TRIAL_SECONDS)
            if parse_object(done.stdout) == trial:
                return
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        except (OSError, subprocess.TimeoutExpired) as error:
            said = str(error)
        cause = f"Its hook does not answer when run as {self.title} runs it. {said[:300]}"
        raise Trouble(cause.strip(), "hook_broken", fix=f"Run `rembric connect {self.name}`.")

    def bridge(self, *options: str) -> Json:
        """The `command` and `args` of the MCP server."""
        program, *arguments = releases.command("mcp", "--host", self.name, *options)
        return {"command": program, "args": arguments}

    def javascript(self, head: str) -> str:
        """One module: a head that defines `CLIENT`, the shared runner, and the host's part."""
        sources = Path(__file__).parent.parent / "hosts"
        parts = (sources / "runner.js", sources / self.name / "plugin.js")
        return "\n".join([head, *(path.read_text(encoding="utf-8") for path in parts)])

    def javascript_plugin(self, path: Path) -> Edit:
        client = {"hook": releases.command("hook", self.name), "bridge": self.bridge()}
        head = f"// {edits.MARK}.\nconst CLIENT = {json.dumps(client)};\n"
        return edits.PluginFile(path, "the plugin", self.javascript(head))

    def has_our_hooks(self) -> bool:
        first = next(edit for edit in self.edits() if edit.summary in ("hooks", "the plugin"))
        text = edits.read(first.path)[0]
        return first.undo(text) != text

    def is_our_hook(self, entry: Any) -> bool:
        fields = as_object(entry)
        command = as_text(fields.get("command") or fields.get("bash") or fields.get("powershell"))
        return releases.LAUNCHER in command and f" hook {self.name}" in command

    def hook_edit(self, path: Path, event: str, timeout: int, matcher: str = "") -> JsonItem:
        def is_ours(item: Any) -> bool:
            hooks = as_list(as_object(item).get("hooks"))
            return bool(hooks) and all(map(self.is_our_hook, hooks))

        group = hook_group(self.hook_command, timeout, matcher)
        return JsonItem(path, "hooks", ("hooks", event), group, is_ours)


def hook_group(command: str, timeout: int, matcher: str = "") -> Json:
    """One entry in a hooks file of Claude Code's shape."""
    entry = {"type": "command", "command": command, "timeout": timeout}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [entry]}


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
