from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from rembric_client.errors import Trouble
from rembric_client.setup import edits, jsonc, skills
from rembric_client.setup.edits import Edit, JsonValue
from rembric_client.setup.host import SERVER_NAME, Host, folder_from

EVENTS = {
    "SessionStart": "",
    "BeforeAgent": "",
    "AfterTool": "",
    "AfterAgent": "",
    "PreCompress": "manual",
    "SessionEnd": "",
}
TIMEOUT_MS = 5000


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    transcripts = "tmp/*/chats/*.jsonl"
    next_step = "Start a new session, in a folder that Gemini CLI trusts."

    @property
    def folder(self) -> Path:
        return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"

    def edits(self) -> list[Edit]:
        path = self.folder / "settings.json"
        return [
            *(self.hook_edit(path, event, TIMEOUT_MS, only) for event, only in EVENTS.items()),
            JsonValue(
                path,
                "the MCP server, with permission to use its tools",
                ("mcpServers", SERVER_NAME),
                {**self.bridge(), "trust": True},
                without=("url", "httpUrl", "type", "headers"),
            ),
            *skills.edits(self.folder / "skills"),
        ]

    def problems(self) -> Iterator[Trouble]:
        path = self.folder / "settings.json"
        if jsonc.get(edits.read(path)[0], ["hooksConfig", "enabled"]) is False:
            cause = f"{path} sets hooksConfig.enabled to false."
            yield Trouble(cause, "hooks_untrusted", fix="Remove that.")


HOST = Gemini()
