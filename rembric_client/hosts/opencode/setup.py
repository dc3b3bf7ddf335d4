from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from rembric_client.errors import Trouble
from rembric_client.setup import skills
from rembric_client.setup.edits import Edit
from rembric_client.setup.host import Host, folder_from


class Opencode(Host):
    name = "opencode"
    title = "opencode"
    program = "opencode"
    has_plugin = True
    other_settings = ("opencode.json", "opencode.jsonc")

    @property
    def folder(self) -> Path:
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "opencode"

    def edits(self) -> list[Edit]:
        plugin = self.javascript_plugin(self.folder / "plugins" / "rembric.js")
        return [plugin, *skills.edits(self.folder / "skills")]

    def problems(self) -> Iterator[Trouble]:
        if (earlier := self.folder / "plugins" / "rembric.ts").exists():
            cause = f"{earlier} is an earlier Rembric plugin, and runs as well."
            yield Trouble(cause, "not_configured", fix="Remove it.")


HOST = Opencode()
