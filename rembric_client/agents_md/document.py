"""The file that holds the section, and the user's choices about it."""

from __future__ import annotations

import os
from pathlib import Path

from rembric_client import config, files, projects, server
from rembric_client.agents_md import section
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object, as_text
from rembric_client.setup import edits

DEFAULT_NAME = "AGENTS.md"
DEFAULT_BUDGET = 2000
ENDINGS = (".md", ".mdc", ".markdown", ".txt", "rules")


class Document:
    def __init__(self, directory: str, name: str = "", budget: int = 0, host: str = "") -> None:
        self.place, self.stored, self.host = projects.Place(directory), config.load(), host
        self.folder = self.place.root or self.place.directory
        self.choices = as_object(self.stored["agentsMd"].get(self.folder))
        self.name = name or as_text(self.choices.get("file")) or DEFAULT_NAME
        self.budget = budget or self.choices.get("budget") or DEFAULT_BUDGET
        self.path = Path(self.folder, self.name)
        # Through a link, so that CLAUDE.md and AGENTS.md can stay one file.
        self.target = Path(os.path.realpath(self.path))
        # A cloned repository could point that link at a shell's profile.
        if not self.target.name.lower().endswith(ENDINGS):
            raise Trouble(f"{self.target} is no Markdown, text or rules file.")

    def block(self, project: str = "") -> str:
        connection = server.for_host(self.stored, self.host)
        project = project or projects.resolve(self.place, self.stored, connection)
        request = {"moment": "document", "budget": self.budget, "maxBytes": 4 * self.budget}
        return as_text(connection.post(server.hook_path(project, "recall"), request).get("block"))

    def write(self, project: str = "") -> bool:
        """Returns whether the file changed."""
        block = self.block(project)
        text, encoding = edits.read(self.path)
        return self._replace(text, section.put(text, block), encoding)

    def has_section(self) -> bool:
        text = edits.read(self.path)[0]
        return section.remove(text) != text

    def remove(self) -> bool:
        """The file itself goes only if the section was all that it held."""
        text, encoding = edits.read(self.path)
        rest = section.remove(text)
        if text and not rest and not self.path.is_symlink():
            self.path.unlink()
            return True
        return self._replace(text, rest, encoding)

    def remember(self, *, automatic: bool | None) -> bool:
        """Returns whether each session's end now rewrites it. None leaves that as it was."""
        automatic = bool(self.choices.get("auto")) if automatic is None else automatic
        with config.Editing() as stored:
            choices = {"file": self.name, "budget": self.budget, "auto": automatic}
            stored["agentsMd"][self.folder] = choices
        return automatic

    def _replace(self, before: str, after: str, encoding: str) -> bool:
        if after == before:
            return False
        exists = self.target.exists()
        if exists and not os.access(self.target, os.W_OK):
            raise Trouble(f"{self.path} is read-only.", fix="Make it writable, and try again.")
        mode = self.target.stat().st_mode & 0o777 if exists else 0o666
        data = after.encode(encoding, "surrogateescape")
        files.write(str(self.target), data, mode=mode, durable=True)
        if exists:
            self.target.chmod(mode)
        return True


def maintain(directory: str, host: str, project: str, action: str) -> Json:
    """open-mem's `mem-maintenance`, whose purge is here the same as its clean."""
    document = Document(directory, host=host)
    if action == "folderContextRebuild":
        changed = document.write(project)
    elif action in ("folderContextClean", "folderContextPurge"):
        changed = document.remove()
    elif action == "folderContextDryRun":
        changed = document.has_section()
    else:
        actions = "folderContextDryRun, folderContextClean, folderContextRebuild"
        raise Trouble(f"action: choose {actions} or folderContextPurge.", code="invalid_input")
    found = [str(document.path)] if changed else []
    is_trial = action == "folderContextDryRun"
    return {"action": action, "dryRun": is_trial, "files": found, "changed": len(found)}
