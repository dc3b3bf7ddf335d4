"""The library of reusable prompts."""

from collections.abc import Sequence

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, InvalidInput, NotFound
from memories.lib.text import clean
from memories.models import Change, JournalEntry, Project, Prompt, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required, takes_back
from memories.signals import session_used
from memories.transactions import writing_to


def save_prompt(
    actor: Actor,
    project: Project,
    *,
    title: str,
    content: str,
    tags: Sequence[str] | None = None,
    replaces: str | None = None,
    session_id: str | None = None,
) -> Prompt:
    actor.require_write(project)
    if tags and len(tags) > limits.TAGS:
        raise InvalidInput(f"tags: there are {len(tags)}; the limit is {limits.TAGS}.")
    prompt = Prompt(
        project=project,
        session_id=session_id,
        title=clean("title", title, limits.TITLE),
        content=clean("content", content, limits.PROMPT_CONTENT),
        tags=None if tags is None else [clean("tags", tag, limits.TAG) for tag in tags],
        actor_name=actor.name,
    )
    with writing_to(project):
        prompt.replaces = None if replaces is None else _get_prompt(actor, project, replaces)
        held = Proposed(
            kind="prompt_save",
            title=prompt.title,
            text=prompt.content,
            details={"tags": prompt.tags, "replaces": replaces},
            session_id=session_id,
        )
        # Replacing a deleted prompt is refused below, which is better than waiting to be.
        if prompt.replaces is None or prompt.replaces.deleted_at is None:
            hold_if_required(actor, project, held)
        changes = []
        if prompt.replaces is not None:
            changes.append(_set_deleted(prompt.replaces, True))
        prompt.save(force_insert=True)
        changes.append(journal.change("prompt", prompt.id, {}, {"deleted": False}))
        journal.record(actor, "prompt_save", project, changes)
        if session_id is not None:
            session_used.send(Prompt, session_id=session_id)
    return prompt


@approves("prompt_save", "Save a prompt")
def _approve_prompt(actor: Actor, proposal: Proposal) -> Write:
    return lambda: save_prompt(
        actor,
        proposal.project,
        title=proposal.title,
        content=proposal.text,
        session_id=proposal.session_id,
        **proposal.details,
    )


@takes_back("prompt")
def _take_back_prompts(project: Project, ids: list[str]) -> None:
    project.prompts.filter(id__in=ids, deleted_at__isnull=False).delete()


def delete_prompts(actor: Actor, project: Project, ids: Sequence[str]) -> JournalEntry:
    return _move(actor, "prompt_delete", project, ids, deleted=True)


def restore_prompts(actor: Actor, project: Project, ids: Sequence[str]) -> JournalEntry:
    return _move(actor, "prompt_restore", project, ids, deleted=False)


def _move(
    actor: Actor, action: str, project: Project, ids: Sequence[str], *, deleted: bool
) -> JournalEntry:
    actor.require_curator(project)
    with writing_to(project):
        changes = [_set_deleted(_get_prompt(actor, project, key), deleted) for key in ids]
        return journal.record(actor, action, project, changes)


def _get_prompt(actor: Actor, project: Project, prompt_id: str) -> Prompt:
    prompt = actor.visible(Prompt.objects.filter(id=prompt_id)).first()
    if prompt is None:
        raise NotFound(f"There is no prompt {prompt_id}.", code="prompt_not_found")
    if prompt.project_id != project.id:
        raise Conflict(f"Prompt {prompt_id} is in another project.", code="prompt_scope_mismatch")
    return prompt


def _set_deleted(prompt: Prompt, deleted: bool) -> Change:
    if deleted and prompt.deleted_at is not None:
        raise Conflict(f"Prompt {prompt.id} is deleted already.", code="prompt_already_deleted")
    if not deleted and prompt.deleted_at is None:
        raise Conflict(f"Prompt {prompt.id} is not deleted.")
    prompt.deleted_at = clock.now() if deleted else None
    prompt.save(update_fields=["deleted_at"])
    return journal.change("prompt", prompt.id, {"deleted": not deleted}, {"deleted": deleted})


@journal.reverts("prompt")
def _revert_prompt(change: Change, undoing: journal.Undoing) -> None:
    prompt = journal.subject_of(change, Prompt, "Prompt")
    if undoing.skipped and prompt.successors.exclude(successors=None).exists():
        raise journal.CannotRevert(f"What replaced prompt {prompt.id} has been replaced too.")
    _set_deleted(prompt, change.before.get("deleted", True))
