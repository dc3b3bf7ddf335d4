"""What `connect`, `disconnect` and `doctor` need to know of a host."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object, as_text
from rembric_client.setup import edits, releases
from rembric_client.setup.edits import Edit, JsonItem

SERVER_NAME = "rembric"
PERMISSION = "permission to use the memory tools"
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
        starts = ('"', ".", "/", "@")
        return [
            "an earlier Rembric plugin" if name == "rembric@" else name
            for name in OTHER_MEMORY_TOOLS
            if any(start + name in text for start in starts)
        ]

    @property
    def hook_command(self) -> str:
        """For a shell. Python exits 2 when its script is gone, and 2 would block the agent."""
        return f"{releases.shell_line(releases.command('hook', self.name))} || exit 0"

    def bridge(self, *options: str) -> Json:
        """The `command` and `args` of the MCP server."""
        program, *arguments = releases.command("mcp", "--host", self.name, *options)
        return {"command": program, "args": arguments}

    def javascript_plugin(self, path: Path) -> Edit:
        """One module: how to run the client, the runner that hosts share, and the host's part."""
        sources = Path(__file__).parent.parent / "hosts"
        client = {"hook": releases.command("hook", self.name), "bridge": self.bridge()}
        parts = [
            f"// {edits.MARK}.\nconst CLIENT = {json.dumps(client)};\n",
            (sources / "runner.js").read_text(encoding="utf-8"),
            (sources / self.name / "plugin.js").read_text(encoding="utf-8"),
        ]
        return edits.PluginFile(path, "the plugin", "\n".join(parts))

    def is_our_hook(self, hook: Any) -> bool:
        command = as_text(as_object(hook).get("command"))
        return releases.LAUNCHER in command and f" hook {self.name}" in command

    def hook_edit(self, path: Path, event: str, timeout: int, matcher: str = "") -> JsonItem:
        """One entry in a hooks file of Claude Code's shape."""
        hook = {"type": "command", "command": self.hook_command, "timeout": timeout}
        group = {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}

        def is_ours(item: Any) -> bool:
            hooks = as_list(as_object(item).get("hooks"))
            return bool(hooks) and all(map(self.is_our_hook, hooks))

        return JsonItem(path, "hooks", ("hooks", event), group, is_ours)


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
