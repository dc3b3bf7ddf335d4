"""A memory's changes of status.

`retire`, `reactivate` and `stamp` are steps of larger operations, made inside `writing_to`.
"""

from collections.abc import Sequence
from typing import Any

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict
from memories.lib.text import clean_optional
from memories.lineage import head_of
from memories.models import Change, JournalEntry, Memory, Project, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required
from memories.queries import get_memories
from memories.transactions import writing_to


def archive_memories(
    actor: Actor, project: Project, ids: Sequence[str], reason: str | None = None
) -> JournalEntry:
    actor.require_write(project)
    with writing_to(project) as revision:
        memories = get_memories(project, ids)
        for memory in memories:
            require_active(memory)
        text = clean_optional("reason", reason, limits.REASON) or ""
        held = Proposed(
            kind="memory_archive", text=text, details={"ids": list(ids)}, memories=memories
        )
        hold_if_required(actor, project, held)
        changes = [retire(memory, revision) for memory in memories]
        return journal.record(actor, "memory_archive", project, changes, reason=reason)


@approves("memory_archive", "Archive a memory")
def _approve_archive(actor: Actor, proposal: Proposal) -> Write:
    return lambda: archive_memories(actor, proposal.project, proposal.details["ids"])


def restore_memories(
    actor: Actor, project: Project, ids: Sequence[str], reason: str | None = None
) -> JournalEntry:
    actor.require_curator(project)
    with writing_to(project) as revision:
        memories = get_memories(project, ids)
        changes = [
            each for memory in memories for each in bring_back(memory, revision, beside=True)
        ]
        return journal.record(actor, "memory_restore", project, changes, reason=reason)


def retire(memory: Memory, revision: int, *, successor: Memory | None = None) -> Change:
    """Archives an active memory or, given a successor, supersedes it."""
    require_active(memory)
    before = _state(memory)
    if successor is None:
        stamp(memory, revision, status=Memory.Status.ARCHIVED)
        return journal.change("memory", memory.id, before, _state(memory))
    stamp(memory, revision, status=Memory.Status.SUPERSEDED)
    Memory.replaces.through.objects.get_or_create(
        from_memory_id=successor.id, to_memory_id=memory.id
    )
    _pass_pin(memory, successor)
    return journal.change("memory", memory.id, before, _state(memory, [successor.id]))


def reactivate(memory: Memory, revision: int, *, beside: bool = False) -> Change:
    """Makes a retired memory active again, and cuts it loose from what replaced it.

    It takes back the pin that it passed on, unless it is to stand `beside` its successor.
    """
    if memory.is_active:
        raise Conflict(f"Memory {memory.id} is active already.")
    if holder := topic_holder(memory.project_id, memory.topic_key):
        raise Conflict(
            f"The topic key of memory {memory.id} now belongs to {holder.id}. "
            "Archive that one first, or use Restore, which brings this one back without the key."
        )
    before = _state(memory, list(memory.successors.values_list("id", flat=True)))
    if memory.pinned_at is not None:
        _reclaim_pin(memory, beside)
    memory.successors.clear()
    stamp(memory, revision, status=Memory.Status.ACTIVE, last_seen_at=clock.now())
    return journal.change("memory", memory.id, before, _state(memory))


def bring_back(memory: Memory, revision: int, *, beside: bool = False) -> list[Change]:
    """Reactivates it at a person's word. A topic key stays with the memory that holds it now."""
    changes = []
    if not memory.is_active:
        duplicates = Memory.objects.active().filter(project=memory.project_id, digest=memory.digest)
        if duplicate := duplicates.first():
            raise Conflict(f"“{duplicate}” is active and says exactly this already.")
        if holder := topic_holder(memory.project_id, memory.topic_key):
            changes.append(set_topic_key(memory, revision, holder, held=False))
    return [*changes, reactivate(memory, revision, beside=beside)]


def set_topic_key(memory: Memory, revision: int, like: Memory, *, held: bool) -> Change:
    """Drops the key that it shares with `like`, or takes it again. The journal holds no key."""
    stamp(memory, revision, topic_key=like.topic_key if held else None)
    return journal.change(
        "topic_key", memory.id, {"held": not held}, {"held": held, "like": like.id}
    )


def require_active(memory: Memory) -> None:
    if not memory.is_active:
        raise Conflict(f"Memory {memory.id} is {memory.status}, not active.")


def creation(memory: Memory) -> Change:
    return journal.change("memory", memory.id, {}, _state(memory))


def stamp(memory: Memory, revision: int, **fields: Any) -> None:
    """Saves fields that search ranks or filters by, so that every index reads them again."""
    fields["revision"] = revision
    for name, value in fields.items():
        setattr(memory, name, value)
    memory.save(update_fields=list(fields))


def topic_holder(project_id: str, topic_key: str | None) -> Memory | None:
    if topic_key is None:
        return None
    holders = Memory.objects.active().filter(project=project_id, topic_key=topic_key)
    return next(iter(holders), None)


def _pass_pin(memory: Memory, successor: Memory) -> None:
    """A successor that is not stored yet takes the pin with it when it is."""
    if memory.pinned_at is not None and successor.pinned_at is None:
        successor.pinned_at = memory.pinned_at
        Memory.objects.filter(id=successor.id).update(pinned_at=memory.pinned_at)


def _reclaim_pin(memory: Memory, beside: bool) -> None:
    heirs = memory.successors.filter(pinned_at=memory.pinned_at, status=Memory.Status.ACTIVE)
    if not beside:
        heirs.update(pinned_at=None)
    standing = Memory.objects.pinned().filter(project=memory.project_id)
    if heirs.exists() or standing.count() >= limits.PINNED_MEMORIES:
        memory.pinned_at = None
        memory.save(update_fields=["pinned_at"])


def _state(memory: Memory, successor_ids: Sequence[str] = ()) -> dict[str, Any]:
    state: dict[str, Any] = {"status": memory.status}
    return state | {"successors": list(successor_ids)} if successor_ids else state


@journal.reverts("memory")
def _revert_memory(change: Change, undoing: journal.Undoing) -> None:
    memory = journal.subject_of(change, Memory, "Memory")
    if memory.status != change.after["status"]:
        raise journal.CannotRevert(f"Memory {memory.id} is {memory.status} now.")

    status = change.before.get("status", Memory.Status.ARCHIVED)
    if status != Memory.Status.ACTIVE:
        _retire_again(memory, status, change.before.get("successors", ()), undoing.revision)
        return
    if set(memory.successors.values_list("id", flat=True)) - {*change.after.get("successors", ())}:
        raise journal.CannotRevert(f"Memory {memory.id} was replaced again since.")
    if memory.successors.filter(status=Memory.Status.SUPERSEDED).exists():
        raise journal.CannotRevert(f"What replaced memory {memory.id} has been replaced too.")
    reactivate(memory, undoing.revision)


def _retire_again(memory: Memory, status: str, successor_ids: Sequence[str], revision: int) -> None:
    successors = list(Memory.objects.filter(id__in=successor_ids))
    if successor_ids and not successors:
        raise journal.CannotRevert(f"What replaced memory {memory.id} no longer exists.")
    if any(head_of(successor).memory == memory for successor in successors):
        raise journal.CannotRevert(f"Memory {memory.id} has since replaced what replaced it.")
    stamp(memory, revision, status=status)
    memory.successors.set(successors)
    for successor in successors:
        _pass_pin(memory, successor)


@journal.reverts("topic_key")
def _revert_topic_key(change: Change, undoing: journal.Undoing) -> None:
    found = Memory.objects.in_bulk([change.subject_id, change.after["like"]])
    memory, like = found.get(change.subject_id), found.get(change.after["like"])
    held = change.before["held"]
    if memory is None or like is None or (held and like.topic_key is None):
        raise journal.CannotRevert(f"The topic key of memory {change.subject_id} is gone.")
    if held and memory.is_active and topic_holder(memory.project_id, like.topic_key):
        raise journal.CannotRevert(f"Memory {memory.id} stays without its topic key.")
    set_topic_key(memory, undoing.revision, like, held=held)
