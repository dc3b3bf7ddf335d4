"""The skills, which are the same in every host."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rembric_client.setup.edits import MARK, OwnFile

_FOLDER = Path(__file__).parent.parent / "skills"
_NOTE = f"{MARK}. Delete this line to keep your own changes."


@dataclass
class Skill:
    name: str
    description: str
    instructions: str

    def markdown(self, *fields: str) -> str:
        head = "\n".join([f"name: {self.name}", f'description: "{self.description}"', *fields])
        return f"---\n{head}\n---\n\n{self.instructions}\n\n<!-- {_NOTE} -->\n"


def all_skills() -> list[Skill]:
    return [_read(path, path.stem) for path in sorted(_FOLDER.glob("*.md"))]


def recall_subagent() -> Skill:
    return _read(_FOLDER / "subagents" / "recall.md", "recall")


def edits(folder: Path) -> list[OwnFile]:
    """For a host that reads `NAME/SKILL.md` in the folder."""
    return [OwnFile(folder / s.name / "SKILL.md", "skills", s.markdown()) for s in all_skills()]


def _read(path: Path, name: str) -> Skill:
    """The first paragraph tells the model when to use it, and the rest how."""
    description, _, instructions = path.read_text(encoding="utf-8").partition("\n\n")
    return Skill(f"rembric-{name}", " ".join(description.split()), instructions.strip())
