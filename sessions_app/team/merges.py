"""When a branch is merged, the memories that held only there are offered to the whole project."""

from collections.abc import Collection
from dataclasses import replace

from memories import limits, proposals
from memories.access import Actor
from memories.governance.curation import draft_of
from memories.lib.sql import select_objects
from memories.models import Memory, Project, Proposal
from memories.saving import proposed_save
from memories.transactions import writing_to

# A proposal stays once it is decided, and its slot keeps the memory from being offered again.
_SLOT = "merged "
# SQLite uses a partial index only for its condition as it is written there, with no parameter.
_NOT_OFFERED = f"""
    project_id = %s AND status = 'active' AND NOT (branch = '') AND refuted_at IS NULL
    AND NOT EXISTS (
        SELECT 1 FROM memories_proposal_memories link
        JOIN memories_proposal p ON p.id = link.proposal_id
        WHERE link.memory_id = memories_memory.id AND p.slot = '{_SLOT}' || link.memory_id
    )
"""


def awaited_branches(actor: Actor, project: Project) -> list[str]:
    """Those whose merge a client should report, the most recently taught first."""
    actor.require_read(project)
    memories = sorted(_not_offered(project), key=lambda memory: memory.created_at, reverse=True)
    return list(dict.fromkeys(memory.branch for memory in memories))[: limits.MERGED_BRANCHES]


def offer_merged(actor: Actor, project: Project, branches: Collection[str]) -> list[Proposal]:
    actor.require_write(project)
    with writing_to(project):
        offers = [
            _offer(project, each) for each in _not_offered(project) if each.branch in branches
        ]
        return proposals.propose(actor, project, offers, Proposal.Origin.MERGED)


def _not_offered(project: Project) -> list[Memory]:
    return select_objects(Memory, _NOT_OFFERED, [project.id])


def _offer(project: Project, memory: Memory) -> proposals.Proposed:
    draft = replace(draft_of(memory), branch="", replaces=[memory.id])
    return replace(proposed_save(project, draft, agent=memory.agent), slot=_SLOT + memory.id)
