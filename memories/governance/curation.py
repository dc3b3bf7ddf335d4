"""What only people do to memories: revise, merge and move them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from memories import journal, limits
from memories.access import Actor
from memories.errors import Conflict, InvalidInput
from memories.lifecycle import retire, topic_holder
from memories.models import Change, JournalEntry, Memory, Project
from memories.queries import get_memories
from memories.saving import Draft, Saved, prepare_memories, save_memory, store_memories
from memories.transactions import writing_to, writing_to_all


def draft_of(memory: Memory) -> Draft:
    return Draft(
        type=memory.type,
        title=memory.title,
        content=memory.content,
        tags=memory.tags,
        topic_key=memory.topic_key,
        occurred_at=memory.occurred_at,
        paths=memory.paths,
        branch=memory.branch,
        loaded_by=memory.loaded_by,
    )


def add_memory(actor: Actor, project: Project, draft: Draft, reason: str | None = None) -> Saved:
    """Unlike an agent's save, it never takes a topic key from another memory unasked."""
    return _save(actor, "memory_save", project, draft, reason)


def revise_memory(actor: Actor, memory: Memory, draft: Draft, reason: str | None = None) -> Saved:
    """Saves the draft as the memory's successor."""
    return _save(actor, "memory_revise", memory.project, _successor(memory, draft), reason)


def save_successor(actor: Actor, memory: Memory, draft: Draft) -> Saved:
    """A revision made with a token: an ordinary save, which the project's policy may hold."""
    return save_memory(actor, memory.project, _successor(memory, draft), agent="terminal")


def _successor(memory: Memory, draft: Draft) -> Draft:
    if replace(draft, replaces=()).cleaned() == draft_of(memory):
        raise InvalidInput("Nothing was changed.")
    return replace(draft, replaces=[memory.id])


def merge_memories(
    actor: Actor, project: Project, ids: Sequence[str], draft: Draft, reason: str | None = None
) -> Saved:
    """Saves the draft as the one successor of all these memories."""
    if not 2 <= len(set(ids)) <= limits.MERGE:
        raise InvalidInput(f"Choose from 2 to {limits.MERGE} memories to merge.")
    return _save(actor, "memory_merge", project, replace(draft, replaces=ids), reason)


def move_memories(
    actor: Actor, project: Project, ids: Sequence[str], target: Project, reason: str | None = None
) -> JournalEntry:
    """Saves a copy of each in the target, and archives the original. Undo reverses both."""
    return _move(actor, project, ids, target, reason)


def promote_memories(
    actor: Actor, project: Project, ids: Sequence[str], target: Project, reason: str | None = None
) -> JournalEntry:
    """Moves them to a project that theirs draws on, less what tied them to one repository."""
    actor.require_curator(project)
    actor.require_read(target)
    if not project.draws_on.contains(target):
        raise InvalidInput(f"{project.slug} does not draw on {target.slug}.")
    return _move(actor, project, ids, target, reason, branch="", loaded_by=())


def _move(
    actor: Actor,
    project: Project,
    ids: Sequence[str],
    target: Project,
    reason: str | None,
    **changed: Any,
) -> JournalEntry:
    actor.require_curator(project)
    actor.require_write(target)
    if target == project:
        raise InvalidInput(f"These memories are in {target.slug} already.")
    drafts = [
        replace(draft_of(memory), occurred_at=memory.occurred_at or memory.created_at, **changed)
        for memory in get_memories(project, ids)
    ]
    prepared = prepare_memories(actor, target, drafts)
    with writing_to_all([project, target]) as revisions:
        originals = get_memories(project, ids)
        changes = [retire(original, revisions[project.id]) for original in originals]
        for draft in drafts:
            _require_free_topic(target, draft)
        with journal.as_one(actor, "memory_move_in", target, reason, undoable=False):
            copies = store_memories(actor, target, prepared)
        changes += [
            journal.change("memory_copy", copy.memory.id, {}, {"original": original.id})
            for original, copy in zip(originals, copies, strict=True)
            if not copy.duplicate
        ]
        for original, copy in zip(originals, copies, strict=True):
            changes += _pin_like(original, copy.memory)
        return journal.record(actor, "memory_move", project, changes, reason=reason)


def _pin_like(original: Memory, copy: Memory) -> list[Change]:
    if original.pinned_at is None or copy.pinned_at is not None:
        return []
    if copy.project.memories.pinned().count() >= limits.PINNED_MEMORIES:
        raise Conflict(
            f"“{original}” is pinned, and {copy.project.slug} has {limits.PINNED_MEMORIES} pinned "
            "memories, which is the limit. Unpin one first."
        )
    Memory.objects.filter(id=copy.id).update(pinned_at=original.pinned_at)
    return [journal.change("memory_pin", copy.id, {"pinned": False}, {"pinned": True})]


def _save(actor: Actor, action: str, project: Project, draft: Draft, reason: str | None) -> Saved:
    actor.require_curator(project)
    actor.require_write(project)
    draft = draft.cleaned()
    prepared = prepare_memories(actor, project, [draft])
    with writing_to(project), journal.as_one(actor, action, project, reason):
        _require_free_topic(project, draft)
        [saved] = store_memories(actor, project, prepared)
        if saved.duplicate:
            raise Conflict(f"Memory {saved.memory.id} says exactly this already.")
    return saved


def _require_free_topic(project: Project, draft: Draft) -> None:
    holder = topic_holder(project.id, draft.topic_key)
    if holder and holder.id not in draft.replaces and holder.digest != draft.digest:
        raise Conflict(
            f"In {project.slug}, that topic key belongs to memory {holder.id}. "
            "Revise that memory, or choose another key."
        )


def _home_of_copy(change: Change) -> Iterable[Project]:
    return Project.objects.filter(memories=change.subject_id)


@journal.reverts("memory_copy", locks=_home_of_copy)
def _withdraw_copy(change: Change, undoing: journal.Undoing) -> None:
    copy = journal.subject_of(change, Memory, "Memory")
    undoing.actor.require_curator(copy.project)
    with writing_to(copy.project) as revision:
        changes = [retire(copy, revision)]
        journal.record(undoing.actor, "undo", copy.project, changes, undoable=False)
