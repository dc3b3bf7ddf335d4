from __future__ import annotations

import json
from pathlib import Path

from rembric_client import __version__, files
from rembric_client.hosts.hermes import selection
from rembric_client.setup import edits, releases, skills
from rembric_client.setup.edits import MARK, Edit, PluginFile
from rembric_client.setup.host import Host, folder_from

MANIFEST = f"""\
# {MARK}.
name: {selection.NAME}
version: "{__version__}"
description: Self-hosted memory, shared with your other agents.
"""


class ProviderFile(PluginFile):
    def apply(self, text: str) -> str:
        """In a copy that `hermes plugins install` made, only the manifest has our mark."""
        is_ours = MARK in edits.read(self.path.with_name("plugin.yaml"))[0]
        return self.content if is_ours else super().apply(text)


class Hermes(Host):
    name = "hermes"
    title = "Hermes"
    program = "hermes"
    has_plugin = True
    next_step = (
        "Start a new session. `hermes memory setup rembric` gives a profile a project of its own, "
        "and turns Rembric on in another profile."
    )

    @property
    def folder(self) -> Path:
        return folder_from("HERMES_HOME", "~/.hermes")

    def edits(self) -> list[Edit]:
        """Each profile loads plugins from its own folder, so each gets a copy to choose."""
        profiles = sorted(path for path in self.folder.glob("profiles/*") if path.is_dir())
        found: list[Edit] = [*skills.edits(self.folder / "skills")]
        for home in (self.folder, *profiles):
            found += [
                ProviderFile(home / "plugins" / selection.NAME / name, "the plugin", content)
                for name, content in self._plugin().items()
            ]
            found.append(selection.Selection(home / "config.yaml", chooses=home == self.folder))
        return found

    def other_memory_tools(self) -> list[str]:
        return []  # Hermes has one provider at a time, so ours replaces it.

    def _plugin(self) -> dict[str, str]:
        sources = sorted(Path(__file__).with_name("plugin").glob("*.py"))
        texts = {path.name: f"# {MARK}.\n{edits.read(path)[0]}" for path in sources}
        bridge = self.bridge("--names", "underscore")
        commands = {
            "note": f"{MARK}.",
            "needs": [releases.python(), files.home(releases.LAUNCHER)],
            "hook": releases.command("hook", self.name),
            "bridge": [bridge["command"], *bridge["args"]],
        }
        return texts | {
            "plugin.yaml": MANIFEST,
            "commands.json": json.dumps(commands, indent=2) + "\n",
        }


HOST = Hermes()
