from memories.models.base import UlidModel
from memories.models.derived import Entity, IndexEntry
from memories.models.journal import Change, JournalEntry, SweepRun
from memories.models.memory import Confirmation, Memory
from memories.models.project import Project, ProjectCounter
from memories.models.prompt import Prompt
from memories.models.relation import Relation
from memories.models.sweep import SweepState

__all__ = [
    "Change",
    "Confirmation",
    "Entity",
    "IndexEntry",
    "JournalEntry",
    "Memory",
    "Project",
    "ProjectCounter",
    "Prompt",
    "Relation",
    "SweepRun",
    "SweepState",
    "UlidModel",
]
