from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rembric_client import config
from rembric_client.payloads import Json
from rembric_client.setup import shells, skills
from rembric_client.setup.edits import Edit, JsonItem, JsonValue, JsonVersion, OwnFile
from rembric_client.setup.host import SERVER_NAME, Host, folder_from

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "PreCompact",
    "SessionEnd",
)


@dataclass
class SharedFile(OwnFile):
    """It stays for as long as the other host that reads it is connected."""

    other: str

    def undo(self, text: str) -> str:
        return text if self.other in config.load()["hosts"] else super().undo(text)


def shared_skills(folder: Path, other: str) -> list[Edit]:
    return [SharedFile(e.path, e.summary, e.content, other) for e in skills.edits(folder)]


def hook_edits(host: Host, path: Path, events: tuple[str, ...], entry: Json) -> list[Edit]:
    items = [JsonItem(path, "hooks", ("hooks", name), entry, host.is_our_hook) for name in events]
    return [JsonVersion(path, "hooks", ("version",), 1), *items]


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    transcripts = "session-state/*/events.jsonl"

    @property
    def folder(self) -> Path:
        return folder_from("COPILOT_HOME", "~/.copilot")

    def edits(self) -> list[Edit]:
        shell = "powershell" if shells.IS_WINDOWS else "bash"
        entry = {"type": "command", shell: self.hook_command, "timeoutSec": 5}
        return [
            *hook_edits(self, self.folder / "hooks" / "rembric.json", EVENTS, entry),
            JsonValue(
                self.folder / "mcp-config.json",
                "the MCP server",
                ("mcpServers", SERVER_NAME),
                {"type": "local", **self.bridge("--names", "underscore"), "tools": ["*"]},
                without=("url", "headers"),
            ),
            *shared_skills(self.folder / "skills", other="vscode"),
        ]


HOST = Copilot()
