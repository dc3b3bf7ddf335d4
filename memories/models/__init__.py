from memories.models.base import UlidModel
from memories.models.derived import Entity, Indexed, IndexEntry, MemoryPassage, Removal
from memories.models.erased import ErasedText
from memories.models.journal import Change, JournalEntry, SweepRun
from memories.models.memory import Confirmation, Memory
from memories.models.project import Project, ProjectCounter
from memories.models.prompt import Prompt
from memories.models.proposal import Proposal
from memories.models.relation import Relation
from memories.models.repository import PendingRepository, RepositoryBinding
from memories.models.sweep import SweepState

__all__ = [
    "Change",
    "Confirmation",
    "Entity",
    "ErasedText",
    "IndexEntry",
    "Indexed",
    "JournalEntry",
    "Memory",
    "MemoryPassage",
    "PendingRepository",
    "Project",
    "ProjectCounter",
    "Prompt",
    "Proposal",
    "Relation",
    "Removal",
    "RepositoryBinding",
    "SweepRun",
    "SweepState",
    "UlidModel",
]
