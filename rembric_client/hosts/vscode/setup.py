from __future__ import annotations

import sys
from pathlib import Path

from rembric_client.hosts.copilot.setup import hook_edits, shared_skills
from rembric_client.setup.edits import Edit, JsonValue
from rembric_client.setup.host import SERVER_NAME, Host, folder_from

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact")


class VsCode(Host):
    name = "vscode"
    title = "VS Code"
    program = "code"
    next_step = "Start a new chat, and trust the MCP server `rembric` when VS Code asks."

    @property
    def folder(self) -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library/Application Support/Code/User"
        variable = "APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"
        return folder_from(variable, "~/.config") / "Code" / "User"

    def edits(self) -> list[Edit]:
        shared = Path.home() / ".copilot"
        entry = {"type": "command", "command": self.hook_command, "timeout": 5}
        bridge = self.bridge("--names", "underscore", "--directory", "${workspaceFolder}")
        return [
            *hook_edits(self, shared / "hooks" / "rembric-vscode.json", EVENTS, entry),
            JsonValue(
                self.folder / "mcp.json",
                "the MCP server",
                ("servers", SERVER_NAME),
                {"type": "stdio", **bridge},
                without=("url", "headers"),
            ),
            *shared_skills(shared / "skills", other="copilot"),
        ]


HOST = VsCode()
