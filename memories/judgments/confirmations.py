"""Affirming and refuting memories."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Max, Q

from memories import journal, limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.lib.text import clean_optional
from memories.lifecycle import stamp
from memories.lineage import head_of
from memories.models import Change, Confirmation, JournalEntry, Memory, Project, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required
from memories.queries import get_memories
from memories.signals import session_used
from memories.transactions import writing_to


class Confirmed(NamedTuple):
    entry: JournalEntry
    distinct_ids: int
    head_truncated: bool


def confirm_memories(
    actor: Actor,
    project: Project,
    ids: Sequence[str],
    verdict: str = Confirmation.Verdict.AFFIRM,
    reason: str | None = None,
    *,
    session_id: str | None = None,
) -> Confirmed:
    """Records the verdict on the head of each memory: on all of them, or on none."""
    actor.require_write(project)
    reason = clean_optional("reason", reason, limits.REASON)
    if verdict == Confirmation.Verdict.REFUTE and reason is None:
        raise InvalidInput("reason: say why the memory no longer holds.")

    with writing_to(project) as revision:
        heads = [head_of(memory) for memory in get_memories(project, ids)]
        memories = list(dict.fromkeys(head.memory for head in heads))
        if reason is not None:
            held = Proposed(
                kind=f"memory_{verdict}",
                text=reason,
                details={"ids": [memory.id for memory in memories]},
                memories=memories,
                session_id=session_id,
            )
            hold_if_required(actor, project, held)
        changes = []
        for memory in memories:
            confirmation = memory.confirmations.create(
                verdict=verdict, reason=reason, session_id=session_id, actor_name=actor.name
            )
            recount(memory, revision)
            after = {"confirmation": confirmation.id, "verdict": verdict}
            changes.append(journal.change("confirmation", memory.id, {}, after))
        if session_id is not None:
            session_used.send(Confirmation, session_id=session_id)
        entry = journal.record(actor, f"memory_{verdict}", project, changes)
    return Confirmed(entry, len(heads), any(head.truncated for head in heads))


@approves("memory_affirm", "Confirm a memory")
@approves("memory_refute", "Refute a memory")
def _approve_confirmation(actor: Actor, proposal: Proposal) -> Write:
    verdict = proposal.kind.removeprefix("memory_")
    ids, session_id = proposal.details["ids"], proposal.session_id
    return lambda: confirm_memories(
        actor, proposal.project, ids, verdict, proposal.text, session_id=session_id
    )


def recount(memory: Memory, revision: int) -> None:
    """Brings the memory's cached review fields into line with its confirmations."""
    standing = memory.confirmations.filter(withdrawn=False)
    affirmed = Q(verdict=Confirmation.Verdict.AFFIRM)
    totals = standing.aggregate(
        count=Count("id", filter=affirmed), last=Max("created_at", filter=affirmed)
    )
    latest = standing.order_by("created_at", "id").last()
    refuted = latest is not None and latest.verdict == Confirmation.Verdict.REFUTE

    if totals["count"] > memory.confirmation_count:
        stamp(memory, revision, shelved_at=None, stale_at=None, file_marks=[], files_noted=False)
    memory.affirmed_at = totals["last"]
    memory.refuted_at = latest.created_at if latest and refuted else None
    memory.schedule_review()
    stamp(
        memory,
        revision,
        confirmation_count=totals["count"],
        affirmed_at=memory.affirmed_at,
        refuted_at=memory.refuted_at,
        review_after=memory.review_after,
        last_seen_at=max(memory.last_seen_at, memory.affirmed_at or memory.last_seen_at),
    )


@journal.reverts("confirmation")
def _revert_confirmation(change: Change, undoing: journal.Undoing) -> None:
    if not Confirmation.objects.filter(id=change.after["confirmation"]).update(withdrawn=True):
        raise journal.CannotRevert(f"Memory {change.subject_id} no longer exists.")
    recount(Memory.objects.get(id=change.subject_id), undoing.revision)
