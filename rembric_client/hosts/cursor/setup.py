from __future__ import annotations

from pathlib import Path

from rembric_client.setup import shells, skills
from rembric_client.setup.edits import Edit, JsonItem, JsonValue, JsonVersion
from rembric_client.setup.host import SERVER_NAME, Host

# One name that Cursor does not know voids the whole file, so these are all documented ones.
EVENTS = (
    "sessionStart",
    "beforeSubmitPrompt",
    "postToolUse",
    "postToolUseFailure",
    "afterAgentResponse",
    "preCompact",
    "sessionEnd",
)


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    transcripts = "projects/*/agent-transcripts/*/*.jsonl"
    next_step = "Restart Cursor."
    posix_shell = shells.Grouped()

    @property
    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def edits(self) -> list[Edit]:
        path, hook = self.folder / "hooks.json", {"command": self.hook_command, "timeout": 5}
        return [
            JsonVersion(path, "hooks", ("version",), 1),
            *(JsonItem(path, "hooks", ("hooks", name), hook, self.is_our_hook) for name in EVENTS),
            JsonValue(
                self.folder / "mcp.json",
                "the MCP server",
                ("mcpServers", SERVER_NAME),
                self.bridge("--names", "underscore", "--directory", "${workspaceFolder}"),
                without=("url", "headers"),
            ),
            *skills.edits(self.folder / "skills"),
        ]

    def hook_call(self, event: bytes) -> tuple[list[str], bytes]:
        """Cursor writes the event into the command."""
        if shells.IS_WINDOWS:
            line = f"@'\n{event.decode()}\n'@ | & {self.hook_command}"
        else:
            line = f"{self.hook_command} <<'CURSOR_HOOK_EOF'\n{event.decode()}\nCURSOR_HOOK_EOF"
        return self.shell.command(line), b""


HOST = Cursor()
