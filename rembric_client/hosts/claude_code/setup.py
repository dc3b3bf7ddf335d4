from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from rembric_client.errors import Trouble
from rembric_client.setup import edits, jsonc, shells, skills
from rembric_client.setup.edits import Edit, JsonItem, JsonValue, OwnFile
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
        subagent = skills.recall_subagent()
        return [
            *(self.hook_edit(settings, event, 5, matcher) for event, matcher in EVENTS.items()),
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
            OwnFile(
                self.folder / "agents" / f"{subagent.name}.md",
                "the recall subagent",
                subagent.markdown("disallowedTools: Bash, Edit, Write, NotebookEdit"),
            ),
        ]

    def problems(self) -> Iterator[Trouble]:
        path = self.folder / "settings.json"
        if jsonc.get(edits.read(path)[0], ["disableAllHooks"]):
            yield Trouble(f"{path} sets disableAllHooks.", "hooks_untrusted", fix="Remove that.")


HOST = ClaudeCode()
