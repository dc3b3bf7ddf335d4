from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rembric_client.errors import Trouble
from rembric_client.payloads import as_object, as_text
from rembric_client.setup import edits, jsonc, releases, shells, skills
from rembric_client.setup.edits import Edit, JsonItem, JsonValue
from rembric_client.setup.host import PERMISSION, SERVER_NAME, Host, folder_from

EVENTS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": f"Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|mcp__{SERVER_NAME}__.*",
    "PostToolUse": "",
    "PostToolUseFailure": "",
    "SubagentStart": "",
    "SubagentStop": "",
    "Stop": "",
    "PreCompact": "",
    "PostCompact": "",
    "SessionEnd": "",
}
TIMEOUT = 5


@dataclass
class StatusLine:
    """There is room for one command, so ours takes the user's own as its argument, and runs it."""

    path: Path
    is_wanted: bool | None = None  # None: as it is now.
    summary: str = "the status line"

    def apply(self, text: str) -> str:
        own, has_ours = self._read(text)
        if not (has_ours if self.is_wanted is None else self.is_wanted):
            return self.undo(text)
        line = shells.Posix().line(releases.command("status-line"))
        value = {"type": "command", "command": f"{line} {shlex.quote(own)}"}
        return JsonValue(self.path, self.summary, ("statusLine",), value).apply(text)

    def undo(self, text: str) -> str:
        own, has_ours = self._read(text)
        if not has_ours:
            return text
        if own:
            return jsonc.put(text, ("statusLine", "command"), own)
        return jsonc.delete(text, ("statusLine",))

    def _read(self, text: str) -> tuple[str, bool]:
        """The user's own command, and whether ours is around it."""
        present = {} if jsonc.is_blank(text) else as_object(jsonc.get(text, ["statusLine"]))
        command = as_text(present.get("command"))
        words = shlex.split(command) if releases.LAUNCHER in command else []
        return (words[-1], True) if words[-2:-1] == ["status-line"] else (command, False)


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    transcripts = "projects/*/*.jsonl"
    # Cursor runs these hooks too. On Windows, Claude Code runs them in Git's bash.
    posix_shell = windows_shell = shells.Grouped()

    @property
    def folder(self) -> Path:
        return folder_from("CLAUDE_CONFIG_DIR", "~/.claude")

    def edits(self) -> list[Edit]:
        settings, tools = self.folder / "settings.json", f"mcp__{SERVER_NAME}"
        beside = self.folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return [
            *(
                self.hook_edit(settings, event, TIMEOUT, matcher)
                for event, matcher in EVENTS.items()
            ),
            JsonItem(
                settings,
                PERMISSION,
                ("permissions", "allow"),
                tools,
                lambda rule: bool(rule == tools),
            ),
            JsonValue(
                beside / ".claude.json",
                "the MCP server",
                ("mcpServers", SERVER_NAME),
                {"type": "stdio", **self.bridge()},
                without=("url", "headers", "headersHelper"),
            ),
            *skills.edits(self.folder / "skills"),
            skills.recall_subagent(self.folder / "agents"),
            StatusLine(settings),
        ]

    def problems(self) -> Iterator[Trouble]:
        path = self.folder / "settings.json"
        if jsonc.get(edits.read(path)[0], ["disableAllHooks"]):
            yield Trouble(f"{path} sets disableAllHooks.", "hooks_untrusted", fix="Remove that.")


HOST = ClaudeCode()
