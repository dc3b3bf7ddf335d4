"""The block for a file in the repository, such as AGENTS.md."""

from dataclasses import replace

from memories import limits
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from sessions_app.block import Block
from sessions_app.models import Injection
from sessions_app.notes import pins
from sessions_app.recall.entries import memory_entry
from sessions_app.recall.request import Asking


def fill(block: Block, asking: Asking) -> None:
    """Others read the file, so it holds nothing personal. Its order seldom changes, for git."""
    asking = replace(asking, projects=[asking.project])
    pinned = pins.pinned_memories(asking.projects)
    block.offer((memory_entry(asking, each, Injection.Reason.PIN) for each in pinned), share=0.4)

    trusted = Memory.objects.active().filter(
        project=asking.project, refuted_at=None, shelved_at=None, stale_at=None
    )
    # The file goes to every branch, and is read beside the rule files that others came from.
    trusted = trusted.filter(branch="", loaded_by=[])
    best = trusted.order_by("-confirmation_count", "-created_at", "-id")
    groups = [
        list(best.filter(type__in=types)[: limits.RECEIPT_ENTRIES])
        for types in (RULE_TYPES, ["procedural"], ["project", "reference"])
    ]
    # Each kind has a share before any takes what is left.
    for share in (0.3, 1):
        for memories in groups:
            block.offer((memory_entry(asking, memory) for memory in memories), share)
