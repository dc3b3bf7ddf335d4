"""Pinning a line of text, or a memory, so that it goes before every prompt."""

import re
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, InvalidInput, NotFound
from memories.lib.sql import among, select_objects
from memories.lib.text import clean
from memories.models import Change, Memory, Project, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required, takes_back
from memories.queries import get_memories
from memories.transactions import writing_to
from rembric_client.text import one_line
from sessions_app.attribution import no_such_session
from sessions_app.models import Pin, Session
from sessions_app.models.session import SESSION_ID


def pin_text(
    actor: Actor,
    project: Project,
    text: str,
    *,
    scope: str = Pin.Scope.PROJECT,
    branch: str | None = None,
    session_id: str | None = None,
) -> tuple[Pin, bool]:
    """Returns the pin, and whether it is new."""
    actor.require_write(project)
    pin = _draft(actor, project, text, scope=scope, branch=branch, session_id=session_id)
    if not pin.conversation:
        hold_if_required(actor, project, _proposed(pin))
    with writing_to(project):
        if duplicate := _neighbours(pin).filter(text=pin.text).first():
            return duplicate, False
        _require_room(pin)
        pin.save(force_insert=True)
        changes = [journal.change("pin", pin.id, {}, {"pinned": True})]
        journal.record(actor, "pin_add", project, changes)
    return pin, True


def _proposed(pin: Pin) -> Proposed:
    details = {"scope": pin.scope, "branch": pin.branch}
    return Proposed(kind="pin_add", text=pin.text, details=details)


@approves("pin_add", "Pin a line")
def _approve_pin(actor: Actor, proposal: Proposal) -> Write:
    return lambda: pin_text(actor, proposal.project, proposal.text, **proposal.details)


@takes_back("pin")
def _take_back_pins(project: Project, ids: list[str]) -> None:
    Pin.objects.filter(project=project, id__in=ids, cleared_at__isnull=False).delete()


def _draft(
    actor: Actor,
    project: Project,
    text: str,
    *,
    scope: str,
    branch: str | None,
    session_id: str | None,
) -> Pin:
    pin = Pin(
        project=project,
        text=clean("text", one_line(text), limits.PIN_TEXT),
        scope=scope,
        author_id=actor.person_id,
        actor_name=actor.name,
    )
    if scope == Pin.Scope.BRANCH:
        if not branch:
            raise InvalidInput("branch: name the branch that this pin is for.")
        pin.branch = clean("branch", branch, limits.BRANCH)
    elif scope == Pin.Scope.CONVERSATION:
        pin.conversation = _own_conversation(actor, project, session_id)
    elif scope != Pin.Scope.PROJECT:
        raise InvalidInput(f"scope: choose one of {', '.join(Pin.Scope.values)}.")
    return pin


def set_pinned(actor: Actor, project: Project, id: str, pinned: bool) -> bool:
    """Takes a pin's id or a memory's, and returns whether anything changed."""
    actor.require_write(project)
    if not id.isprintable():
        raise NotFound("There is no such memory or pin in this project.")
    with writing_to(project):
        if pin := visible_pins(actor).filter(project=project, id=id).first():
            if pinned and pin.cleared_at and not pin.conversation:
                hold_if_required(actor, project, _proposed(pin))
            changed = _move_pin(pin, pinned)
            action = "pin_restore" if pinned else "pin_clear"
        else:
            [memory] = get_memories(project, [id])
            changed = _move_memory(memory, pinned)
            action = "memory_pin" if pinned else "memory_unpin"
        if changed:
            journal.record(actor, action, project, [changed])
    return changed is not None


def visible_pins(actor: Actor) -> QuerySet[Pin]:
    """Cleared ones too. A conversation's pins are its owner's alone."""
    shared_or_own = ~Q(scope=Pin.Scope.CONVERSATION) | Q(author=actor.person_id)
    return actor.visible(Pin.objects.filter(shared_or_own)).order_by("created_at", "id")


def listed_pins(actor: Actor, project: Project) -> QuerySet[Pin]:
    """Those of a closed conversation are left out. They hold again if it is resumed."""
    closed = Session.objects.filter(id=OuterRef("conversation")).exclude(ended_at=None)
    return visible_pins(actor).filter(~Exists(closed), project=project, cleared_at=None)


def pins_in_force(
    actor: Actor, projects: Sequence[Project], *, branch: str, session_id: str
) -> list[Pin]:
    """Oldest first, so that the block's start stays the same from one prompt to the next."""
    ids = [project.id for project in projects]
    where = "cleared_at IS NULL AND branch IN ('', %s) AND conversation IN ('', %s)"
    where += f" AND {among('project_id', ids)}"
    standing = select_objects(Pin, where, [branch, session_id, *ids])
    pins = [pin for pin in standing if not pin.conversation or pin.author_id == actor.person_id]
    return sorted(pins, key=lambda pin: (pin.created_at, pin.id))


def pinned_memories(projects: Sequence[Project]) -> list[Memory]:
    ids = [project.id for project in projects]
    where = f"status = %s AND pinned_at IS NOT NULL AND {among('project_id', ids)}"
    memories = select_objects(Memory, where, [Memory.Status.ACTIVE.value, *ids])
    return sorted(memories, key=lambda memory: (memory.pinned_at, memory.id))


def _own_conversation(actor: Actor, project: Project, session_id: str | None) -> str:
    """It may not have reached the server yet, and may belong to any of the person's tokens."""
    if not session_id or not re.fullmatch(SESSION_ID, session_id):
        raise InvalidInput("sessionId: name the conversation that this pin is for.")
    sessions = Session.objects.filter(id=session_id, project=project)
    if sessions.exclude(principal__person=actor.person_id).exists():
        raise no_such_session()
    return session_id


def _neighbours(pin: Pin) -> QuerySet[Pin]:
    standing = Pin.objects.filter(
        project=pin.project_id, cleared_at=None, branch=pin.branch, conversation=pin.conversation
    )
    return standing.filter(author=pin.author_id) if pin.conversation else standing


def _require_room(pin: Pin) -> None:
    standing = list(_neighbours(pin).values("id", "text"))
    if len(standing) >= limits.PINS_PER_SCOPE:
        raise Conflict(
            f"This {pin.scope} has {limits.PINS_PER_SCOPE} pins, which is the limit. Unpin one.",
            code="pin_limit_reached",
            pinned=standing,
        )


def _move_pin(pin: Pin, pinned: bool) -> Change | None:
    if (pin.cleared_at is None) == pinned:
        return None
    if pinned:
        _require_room(pin)
    pin.cleared_at = None if pinned else clock.now()
    pin.save(update_fields=["cleared_at"])
    return journal.change("pin", pin.id, {"pinned": not pinned}, {"pinned": pinned})


def _move_memory(memory: Memory, pinned: bool) -> Change | None:
    if pinned and not memory.is_active:
        raise Conflict(f"Memory {memory.id} is {memory.status}, not active.")
    if (memory.pinned_at is not None) == pinned:
        return None
    if pinned:
        standing = Memory.objects.pinned().filter(project=memory.project_id).values("id", "title")
        if len(standing) >= limits.PINNED_MEMORIES:
            raise Conflict(
                f"{limits.PINNED_MEMORIES} memories are pinned, which is the limit. Unpin one.",
                code="pin_limit_reached",
                pinned=list(standing),
            )
    memory.pinned_at = clock.now() if pinned else None
    memory.save(update_fields=["pinned_at"])
    return journal.change("memory_pin", memory.id, {"pinned": not pinned}, {"pinned": pinned})


@journal.reverts("pin")
def _revert_pin(change: Change, undoing: journal.Undoing) -> None:
    pin = Pin.objects.filter(id=change.subject_id).first()
    if pin is None or not _move_pin(pin, not change.after["pinned"]):
        raise journal.CannotRevert(f"Pin {change.subject_id} has changed since.")


@journal.reverts("memory_pin")
def _revert_memory_pin(change: Change, undoing: journal.Undoing) -> None:
    memory = Memory.objects.filter(id=change.subject_id).first()
    if memory is None or not _move_memory(memory, change.before["pinned"]):
        raise journal.CannotRevert(f"The pin of memory {change.subject_id} has changed since.")
