"""What a note's place says about it: whether it holds rules, for whom, and who loads it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rembric_client import files, git
from rembric_client.setup import terminal
from rembric_client.text import repair

SUFFIXES = (".md", ".markdown", ".mdc")

# `kind`: instructions mix rules with facts, and all of a rule file is rules.
NOTES, INSTRUCTIONS, RULES = "notes", "instructions", "rules"
# `audience`. With `BY_TYPE`, only a note that calls itself a fact of the project is shared.
PROJECT, PERSON, PERSON_HERE, BY_TYPE = "project", "person", "person-here", "by-type"

_READ_AGENTS_MD = ("codex", "copilot", "cursor", "hermes", "opencode", "pi")
_FALL_BACK_TO_CLAUDE_MD = ("hermes", "opencode", "pi")
# The end of a path, in lower case, with what the file holds and the hosts that load it.
_KNOWN: dict[str, tuple[str, tuple[str, ...]]] = {
    ".claude/claude.md": (INSTRUCTIONS, ("claude-code",)),
    ".claude/rules/*": (RULES, ("claude-code",)),
    ".codex/agents.md": (INSTRUCTIONS, ("codex",)),
    ".gemini/gemini.md": (INSTRUCTIONS, ("gemini",)),
    ".cursor/rules/*": (RULES, ("cursor",)),
    ".github/copilot-instructions.md": (INSTRUCTIONS, ("copilot",)),
    ".github/instructions/*": (RULES, ("copilot",)),
    ".windsurf/rules/*": (RULES, ()),
    ".clinerules/*": (RULES, ()),
    ".roo/rules/*": (RULES, ()),
    ".kiro/steering/*": (INSTRUCTIONS, ()),
    ".serena/memories/*": (NOTES, ()),
    ".cursorrules": (INSTRUCTIONS, ("cursor",)),
    ".windsurfrules": (INSTRUCTIONS, ()),
    ".clinerules": (INSTRUCTIONS, ()),
    ".hermes.md": (INSTRUCTIONS, ("hermes",)),
    "claude.md": (INSTRUCTIONS, ("claude-code",)),
    "claude.local.md": (INSTRUCTIONS, ("claude-code",)),
    "agents.md": (INSTRUCTIONS, _READ_AGENTS_MD),
    "agents.override.md": (INSTRUCTIONS, ("codex",)),
    "gemini.md": (INSTRUCTIONS, ("gemini",)),
    "copilot-instructions.md": (INSTRUCTIONS, ("copilot",)),
}
_TOOL_FOLDERS = {known.partition("/")[0] for known in _KNOWN if "/" in known}
_OTHERS_CODE = ("node_modules", "vendor", "venv", "site-packages")
_SESSION_RECORDS = ("rollout_summaries", "raw_memories.md")
_GIT_SECONDS = 30


@dataclass
class NoteFile:
    """`name` is for reports. `source` is the same on each import, and in each clone.

    `folder` is the part of the repository that it speaks for, and `agent` the host that wrote it.
    """

    name: str
    source: str = ""
    kind: str = NOTES
    audience: str = PROJECT
    loaded_by: list[str] = field(default_factory=list)
    folder: str = ""
    agent: str = ""


class LeftOut(NamedTuple):
    """`source` ends in a slash for a folder."""

    name: str
    source: str
    outcome: str
    reason: str


def is_note(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) or _known(Path(name)) != ""


def by_name(name: str) -> NoteFile:
    """For a file whose place is unknown, such as an upload."""
    path = Path(name)
    kind, hosts = _KNOWN.get(_known(path), (NOTES, ()))
    is_personal = path.name.lower() == "claude.local.md"
    audience = PERSON_HERE if is_personal else PROJECT
    return NoteFile(repair(name), "", kind, audience, list(hosts))


class Tree:
    """The notes at or below one path."""

    def __init__(self, top: Path) -> None:
        self.top = top
        root = git.find_root(str(top if top.is_dir() else top.parent))
        self.root = Path(root) if root else None
        self.repository = (git.fingerprint(root, _GIT_SECONDS) or "")[:7] if root else ""

    def source_of(self, path: Path) -> str:
        if self.root and self.repository:
            name = "/".join((f"{self.repository}:", *path.relative_to(self.root).parts))
        else:
            name = Path(terminal.short(path)).as_posix()
        return repair(f"{name.rstrip('/')}/" if path.is_dir() else name)

    def describe(self, path: Path) -> NoteFile:
        note, known = by_name(str(path)), _known(path)
        note.name, note.source = self._name(path), self.source_of(path)
        if note.kind == NOTES:
            return note
        start = known.partition("/")[0]
        home = next(above.parent for above in (path, *path.parents) if above.name.lower() == start)
        if home == Path.home() and start != known:
            note.audience = PERSON
        elif self.root and self.root in home.parents:
            note.folder = repair(home.relative_to(self.root).as_posix())
        if known == "claude.md" and not (home / "AGENTS.md").exists():
            note.loaded_by += _FALL_BACK_TO_CLAUDE_MD
        if known == "agents.md" and _claude_loads(path):
            note.loaded_by.append("claude-code")
        return note

    def walk(self) -> Iterator[Path | LeftOut]:
        errors: list[OSError] = []
        for parent, folders, names in os.walk(self.top, onerror=errors.append):
            for name in sorted({*folders, *filter(is_note, names)} - {".git"}):
                path = Path(parent, name)
                if reason := self._why_not(path):
                    yield LeftOut(self._name(path), self.source_of(path), "skipped", reason)
                elif path.is_file():
                    yield path
            folders[:] = sorted(name for name in folders if not self._why_not(Path(parent, name)))
        for error in errors:
            path, reason = Path(error.filename), f"The folder cannot be read: {error.strerror}."
            yield LeftOut(self._name(path), self.source_of(path), "refused", reason)

    def _name(self, path: Path) -> str:
        return repair(path.name if path == self.top else path.relative_to(self.top).as_posix())

    def _why_not(self, path: Path) -> str:
        if path.is_symlink():
            return "It is a link, which could lead out of the folder."
        if path.name in _OTHERS_CODE:
            return "It holds other people's code."
        if path.name in _SESSION_RECORDS:
            return "It is another tool's record of its sessions, not a fact."
        below = path.relative_to(self.top).parts
        if self.top.name not in _TOOL_FOLDERS and not any(part[0] == "." for part in below):
            return ""
        if path.is_dir():
            is_wanted = path.name in _TOOL_FOLDERS or _known(path / "any")
        else:
            is_wanted = _known(path)
        return "" if is_wanted else "It is hidden, and no place for rules. Name it to import it."


def _known(path: Path) -> str:
    spelled = f"/{path.as_posix().lower()}"
    return next((known for known in _KNOWN if fnmatchcase(spelled, f"*/{known}")), "")


def _claude_loads(agents_md: Path) -> bool:
    claude_md = agents_md.with_name("CLAUDE.md")
    if claude_md.is_symlink():
        return os.path.realpath(claude_md) == os.path.realpath(agents_md)
    words = files.read(str(claude_md)).split()
    return b"@AGENTS.md" in words or b"@./AGENTS.md" in words
