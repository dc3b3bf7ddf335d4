"""The skills, which are the same in every host. A plugin loads them from where they lie."""

from __future__ import annotations

from pathlib import Path

from rembric_client.setup.edits import MARK, OwnFile

_PACKAGE = Path(__file__).parent.parent


def edits(folder: Path) -> list[OwnFile]:
    """For a host that reads `NAME/SKILL.md` in the folder."""
    sources = sorted(_PACKAGE.glob("skills/*/SKILL.md"))
    return [_copy(each, folder / each.parent.name / each.name, "skills") for each in sources]


def recall_subagent(folder: Path) -> OwnFile:
    source = _PACKAGE / "agents" / "rembric-recall.md"
    return _copy(source, folder / source.name, "the recall subagent")


def _copy(source: Path, target: Path, summary: str) -> OwnFile:
    note = f"<!-- {MARK}. Delete this line to keep your own changes. -->"
    return OwnFile(target, summary, f"{source.read_text(encoding='utf-8')}\n{note}\n")
