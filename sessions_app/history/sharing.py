"""A person shares their exchanges with a project, which then owns their entries in history."""

from typing import Any

from django.db.models import F, Q, QuerySet
from django.dispatch import receiver

from memories import clock, journal
from memories.access import Actor, ActorKind
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound
from memories.models import Project
from memories.search.removals import note_removal
from memories.signals import approval_policy_set
from memories.transactions import writing_to
from sessions_app import private_summaries
from sessions_app.models import HistoryEntry, Session, Sharing

ALREADY_SHOWN = "What teammates' agents were shown meanwhile stays in their sessions."


def sharing_of(actor: Actor, project: Project) -> Sharing | None:
    actor.require_read(project)
    return project.sharings.filter(person=actor.person_id or 0).first()


def share_history(actor: Actor, project: Project, *, wholly: bool) -> None:
    """Wholly, or from now on. To choose "from now on" again changes nothing."""
    _require_person(actor)
    actor.require_write(project)
    if project.owner_id:
        raise InvalidInput("Nobody else reaches your private project.")
    with writing_to(project):
        project.refresh_from_db()
        if project.requires_approval:
            raise Conflict(
                f"In {project.slug}, agents' text needs approval, so history cannot be shared."
            )
        sharing = sharing_of(actor, project)
        if sharing and wholly == (sharing.since is None):
            return
        sharing = sharing or Sharing(project=project, person_id=actor.person_id or 0)
        sharing.since = None if wholly else clock.now()
        sharing.save()
        _reassign(project, sharing.person_id)
        change = journal.change("sharing", sharing.id, {}, {"since": clock.iso(sharing.since)})
        journal.record(actor, "history_share", project, [change], undoable=False)


def stop_sharing(actor: Actor, project: Project) -> None:
    """All that was shared is private again."""
    actor.require_read(project)
    _require_own_right(actor)
    with writing_to(project):
        if sharing := sharing_of(actor, project):
            change = journal.change("sharing", sharing.id, {"since": clock.iso(sharing.since)}, {})
            sharing.delete()
            _reassign(project, sharing.person_id)
            journal.record(actor, "history_unshare", project, [change], undoable=False)


def set_kept_out(actor: Actor, session: Session, kept_out: bool) -> None:
    project, person_id = session.project, session.principal.person_id
    actor.require_read(project)
    if person_id != actor.person_id:
        raise NotFound("You have no such session.")
    (_require_own_right if kept_out else _require_person)(actor)
    with writing_to(project):
        if Session.objects.filter(id=session.id, kept_out=not kept_out).update(kept_out=kept_out):
            _reassign(project, person_id, Q(session=session))
            if kept_out:
                private_summaries.withhold(session)
            before, after = {"kept_out": not kept_out}, {"kept_out": kept_out}
            changes = [journal.change("session", session.id, before, after)]
            action = "history_keep_out" if kept_out else "history_let_in"
            journal.record(actor, action, project, changes, undoable=False)
    session.kept_out = kept_out


def assign_owner(exchange: HistoryEntry, person_id: int) -> None:
    """For an exchange that is about to be stored. Call it inside `writing_to`."""
    sharing = _in_force(exchange.project_id, person_id)
    is_shared = (
        sharing is not None
        and (sharing.since is None or exchange.occurred_at >= sharing.since)
        and not Session.objects.filter(id=exchange.session_id or "", kept_out=True).exists()
    )
    if is_shared != (exchange.owner_id is None):
        note_removal(exchange.project, [exchange.id])
    exchange.owner_id, exchange.shared_by_id = (None, person_id) if is_shared else (person_id, None)


def _in_force(project_id: str, person_id: int) -> Sharing | None:
    """Where agents' text needs approval, shared history would be a way round it."""
    sharings = Sharing.objects.filter(project=project_id, project__requires_approval=False)
    return sharings.filter(person=person_id).first()


def _reassign(project: Project, person_id: int, only: Q | None = None) -> None:
    """`assign_owner`, for those that are stored."""
    exchanges = HistoryEntry.objects.filter(
        only or Q(), project=project, kind=HistoryEntry.Kind.EXCHANGE
    )
    shared = exchanges.filter(owner=None, shared_by=person_id)
    if sharing := _in_force(project.id, person_id):
        covered = Q(session__kept_out=False)
        covered &= Q(occurred_at__gte=sharing.since) if sharing.since else Q()
        _move(project, exchanges.filter(covered, owner=person_id), owner=None, shared_by=person_id)
        shared = shared.exclude(covered)
    _move(project, shared, owner=F("shared_by"), shared_by=None)


def _move(project: Project, entries: QuerySet[HistoryEntry], **fields: Any) -> None:
    """Each index drops them, and the new owner's reads them again, with their vectors."""
    if ids := list(entries.values_list("id", flat=True)):
        with writing_to(project) as revision:
            note_removal(project, ids)
            entries.update(revision=revision, **fields)


def _require_person(actor: Actor) -> None:
    if actor.kind != ActorKind.PERSON:
        raise Forbidden("Only the person who said it may share it. An agent's token is not enough.")


def _require_own_right(actor: Actor) -> None:
    """Making history private is open to a person of any role, and to their own agents."""
    if actor.kind != ActorKind.PERSON and not (actor.writes and actor.attended):
        raise Forbidden(f"{actor.name} may not change what is shared.")


@receiver(approval_policy_set)
def _follow_policy(project: Project, **_: Any) -> None:
    for person_id in project.sharings.values_list("person", flat=True):
        _reassign(project, person_id)
