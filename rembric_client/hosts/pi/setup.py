from __future__ import annotations

from pathlib import Path

from rembric_client.setup import edits, skills
from rembric_client.setup.edits import Edit
from rembric_client.setup.host import Host, folder_from


class Pi(Host):
    name = "pi"
    title = "Pi"
    program = "pi"
    has_plugin = True
    transcripts = "sessions/*/*.jsonl"
    other_settings = ("mcp.json",)

    @property
    def folder(self) -> Path:
        return folder_from("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def edits(self) -> list[Edit]:
        extension = self.javascript_plugin(self.folder / "extensions" / "rembric.js")
        return [extension, *skills.edits(self.folder / "skills")]

    def other_memory_tools(self) -> list[str]:
        has_earlier = "@rembric/pi" in edits.read(self.folder / "settings.json")[0]
        return super().other_memory_tools() + ["an earlier Rembric extension"] * has_earlier


HOST = Pi()
