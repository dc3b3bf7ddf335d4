"""What a client asks for, and what its conversation has been shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from django.utils.functional import cached_property
from pydantic import AfterValidator, Field

from memories import limits
from memories.access import Actor
from memories.judgments.annotations import Conflict, conflicts_of
from memories.models import Memory, Project
from sessions_app.capture.shapes import Branch, Key, Name, Shape
from sessions_app.recall.gate import Model

# A client's overlong field costs it the excess, not the whole recall.
Excerpt = Annotated[str, AfterValidator(lambda text: text[: limits.RECALL_TEXT])]


class RecallRequest(Shape):
    moment: str
    session: Key = ""
    agent: Name = ""
    branch: Branch = ""
    cwd: Excerpt = ""
    checkout: Key = ""
    machine: Key = ""
    text: Excerpt = ""
    previous_prompt: Excerpt = ""
    previous_reply: Excerpt = ""
    command: Excerpt = ""
    files: Annotated[list[Excerpt], AfterValidator(lambda all: all[: limits.RECALL_FILES])] = []
    budget: Annotated[int, Field(ge=0)] = 1_500
    max_bytes: Annotated[int, Field(ge=0)] = 9_000
    limit: Annotated[int, Field(ge=1, le=limits.RECALL_MATCHES)] = 5
    attended: bool = True
    ask_to_save: bool = True
    remind_to_save: bool = True
    briefing: bool = False
    pointers: bool = True
    explain: bool = False
    gate: Model | None = None  # In place of the fitted weights, to try others.
    seen: Annotated[list[str], AfterValidator(lambda all: all[-limits.RECALL_SEEN :])] = []


class Told(StrEnum):
    """What a conversation was last told about something. A mark is this and the thing's id."""

    MEMORY = "m"
    REFUTED_MEMORY = "r"
    SHORT = "s"  # Of a rule that was cut short.
    PART = "e"  # Which excerpt of a long memory it was.
    LEAD = "l"
    FILE_LEAD = "f"
    PIN = "p"
    RETRACTION = "x"
    NEWS = "n"  # Said once in a conversation. A client keeps these marks through compaction.

    def mark(self, id: str) -> str:
        return f"{self.value}:{id}"


@dataclass(frozen=True)
class Asking:
    """`projects` is the project asked about, then the others that it is `recalled_with`."""

    actor: Actor
    projects: Sequence[Project]
    request: RecallRequest
    _conflicts: dict[str, list[Conflict]] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.projects[0]

    @cached_property
    def told(self) -> dict[str, str]:
        marks = (mark.partition(":") for mark in self.request.seen if len(mark) <= limits.MARK)
        return {id: what for what, _, id in marks if id and id.isprintable()}

    def admits(self, memory: Memory) -> bool:
        return memory.shelved_at is None and self.reaches(memory)

    def reaches(self, memory: Memory) -> bool:
        """It holds in this project and on this branch, and the host does not load it itself."""
        asked = self.request
        holds = memory.holds_for(branch=asked.branch, agent=asked.agent, machine=asked.machine)
        return holds and memory.only_in_id in (None, self.project.id)

    def look_up_conflicts(self, memories: Iterable[Memory]) -> None:
        """In one query, which `conflicts_of` would make for each."""
        if ids := [each.id for each in memories if each.id not in self._conflicts]:
            self._conflicts.update(conflicts_of(ids))

    def conflicts_of(self, memory: Memory) -> list[Conflict]:
        self.look_up_conflicts([memory])
        return self._conflicts[memory.id]

    def was_shown(self, memory_id: str) -> bool:
        return self.told.get(memory_id) in (Told.MEMORY, Told.REFUTED_MEMORY, Told.SHORT)
