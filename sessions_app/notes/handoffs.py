"""Leaving work for another session or agent, and answering."""

from django.db.models import QuerySet

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, InvalidInput, NotFound
from memories.lib.text import clean, clean_optional
from memories.models import Change, Project, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required, takes_back
from memories.signals import session_used
from memories.transactions import writing_to
from sessions_app.models import Handoff


def leave_handoff(
    actor: Actor,
    project: Project,
    content: str,
    *,
    to: str | None = None,
    action: str = Handoff.Action.CONTINUE,
    session_id: str | None = None,
) -> Handoff:
    """Sent again while it is open, it returns the first."""
    actor.require_write(project)
    if action not in Handoff.Action.values:
        raise InvalidInput(f"action: choose one of {', '.join(Handoff.Action.values)}.")
    content = clean("content", content, limits.HANDOFF)
    details = {"to": clean_optional("to", (to or "").strip(), limits.NAME) or "", "action": action}
    proposed = Proposed(kind="handoff_leave", text=content, details=details, session_id=session_id)
    hold_if_required(actor, project, proposed)
    fields = {"author_id": actor.person_id, "content": content, **details}
    with writing_to(project):
        if duplicate := open_handoffs(project).filter(**fields).first():
            return duplicate
        handoff = project.handoffs.create(session_id=session_id, actor_name=actor.name, **fields)
        changes = [journal.change("handoff", handoff.id, {}, {"verdict": ""})]
        journal.record(actor, "handoff_leave", project, changes)
        if session_id is not None:
            session_used.send(Handoff, session_id=session_id)
    return handoff


def answer_handoff(
    actor: Actor, project: Project, handoff_id: str, verdict: str, comments: str | None = None
) -> Handoff:
    actor.require_write(project)
    if verdict not in Handoff.ANSWERS:
        raise InvalidInput(f"verdict: choose one of {', '.join(Handoff.ANSWERS)}.")
    comments = clean_optional("comments", comments, limits.REASON) or ""
    if comments:
        details = {"handoff_id": _get_open(project, handoff_id).id, "verdict": verdict}
        proposed = Proposed(kind="handoff_answer", text=comments, details=details)
        hold_if_required(actor, project, proposed)
    with writing_to(project):
        handoff = _get_open(project, handoff_id)
        _close(handoff, actor, verdict, comments)
        changes = [journal.change("handoff", handoff.id, {"verdict": ""}, {"verdict": verdict})]
        journal.record(actor, "handoff_answer", project, changes)
    return handoff


@approves("handoff_leave", "Leave a handoff")
def _approve_handoff(actor: Actor, proposal: Proposal) -> Write:
    return lambda: leave_handoff(
        actor, proposal.project, proposal.text, session_id=proposal.session_id, **proposal.details
    )


@takes_back("handoff")
def _take_back_handoffs(project: Project, ids: list[str]) -> None:
    project.handoffs.filter(id__in=ids, verdict=Handoff.Verdict.WITHDRAWN).delete()


@approves("handoff_answer", "Answer a handoff")
def _approve_answer(actor: Actor, proposal: Proposal) -> Write:
    return lambda: answer_handoff(
        actor, proposal.project, comments=proposal.text, **proposal.details
    )


def _get_open(project: Project, handoff_id: str) -> Handoff:
    handoff = project.handoffs.filter(id=handoff_id).first() if handoff_id.isprintable() else None
    if handoff is None:
        raise NotFound(f"There is no handoff {handoff_id!r} in this project.")
    if handoff.answered_at is not None:
        raise Conflict(
            f"{handoff.answered_by} has closed this handoff already: {handoff.verdict}.",
            code="handoff_closed",
        )
    return handoff


def open_handoffs(project: Project) -> QuerySet[Handoff]:
    """Newest first."""
    handoffs = project.handoffs.filter(answered_at=None, session__deleted_at=None)
    return handoffs.order_by("-created_at", "-id")


def answered_handoffs(actor: Actor, project: Project) -> QuerySet[Handoff]:
    """The answers that the actor's person has had, newest first."""
    own = project.handoffs.filter(author=actor.person_id, verdict__in=Handoff.ANSWERS)
    return own.order_by("-answered_at", "-id")


def _close(handoff: Handoff, actor: Actor, verdict: str, comments: str = "") -> None:
    handoff.verdict, handoff.comments = verdict, comments
    handoff.answered_by, handoff.answered_at = actor.name, clock.now()
    handoff.save()


@journal.reverts("handoff")
def _revert_handoff(change: Change, undoing: journal.Undoing) -> None:
    handoff = Handoff.objects.filter(id=change.subject_id, **change.after).first()
    if handoff is None:
        raise journal.CannotRevert(f"Handoff {change.subject_id} has changed since.")
    if not change.before:
        _close(handoff, undoing.actor, Handoff.Verdict.WITHDRAWN)
        return
    handoff.verdict = handoff.comments = handoff.answered_by = ""
    handoff.answered_at = None
    handoff.save()
