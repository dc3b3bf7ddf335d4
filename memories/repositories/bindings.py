"""Binding repositories to projects, and deciding on those that wait."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from memories import clock, journal
from memories.access import Actor
from memories.errors import Conflict, InvalidInput
from memories.models import Change, JournalEntry, PendingRepository, Project, RepositoryBinding
from memories.models.repository import PendingRepositoryQuerySet
from memories.projects import create_project
from memories.repositories.identity import check_fingerprint, merge_remotes, reduce_remotes
from memories.transactions import writing, writing_to, writing_to_all


def visible_bindings(actor: Actor, fingerprint: str) -> QuerySet[RepositoryBinding]:
    """The repository's bindings to live projects within reach."""
    reach = actor.projects().live()
    bindings = RepositoryBinding.objects.filter(fingerprint=fingerprint, project__in=reach)
    return bindings.select_related("project").order_by("project__slug")


def shared_bindings(fingerprint: str) -> QuerySet[RepositoryBinding]:
    """Its bindings to live, shared projects, whoever may reach them."""
    shared = Project.objects.live().shared()
    return RepositoryBinding.objects.filter(fingerprint=fingerprint, project__in=shared)


def is_bound_out_of_reach(actor: Actor, fingerprint: str, remotes: list[str]) -> bool:
    hidden = shared_bindings(fingerprint).exclude(project__in=actor.projects())
    return any(binding.fits(remotes) for binding in hidden)


def visible_pending(actor: Actor) -> PendingRepositoryQuerySet:
    """One with no project is shown to administrators, and to those whose tokens saw it."""
    unassigned = Q(project=None)
    if not actor.administers:
        seen = PendingRepository.objects.filter(seen_by__person=actor.person_id)
        unassigned &= Q(id__in=seen.values("id"))
    return PendingRepository.objects.filter(unassigned | Q(project__in=actor.projects()))


def bind_repository(
    actor: Actor,
    project: Project,
    fingerprint: str,
    remotes: Iterable[str] = (),
    *,
    move: bool = False,
) -> RepositoryBinding:
    """Binds, or adds remotes to a binding. `move` drops the other bindings within reach."""
    actor.require_repository_binder(project)
    check_fingerprint(fingerprint)
    others = visible_bindings(actor, fingerprint).exclude(project=project)
    losers = [other.project for other in others.all()] if move else []
    with writing_to_all([project, *losers]):
        if not actor.curates and (slugs := [other.project.slug for other in others]):
            # A second binding would make the repository ambiguous, and so stop its capture.
            raise Conflict(
                f"This repository is bound to {', '.join(slugs)}. A curator can move it in the "
                "admin, or a `.rembric` file can name another project.",
                code="repository_already_bound",
                slugs=slugs,
            )
        moved = list(others.filter(project__in=losers))
        for other in moved:
            unbind_repository(actor, other)

        pending = visible_pending(actor).filter(fingerprint=fingerprint)
        settled = pending.filter(Q(project=None) | Q(project=project))
        # An agent vouches only for the remotes that it reported itself.
        reported = settled.filter(seen_by=actor.principal_id) if actor.principal_id else []
        binding, created = RepositoryBinding.objects.get_or_create(
            fingerprint=fingerprint, project=project, defaults={"created_by": actor.name}
        )
        before = {} if created else _state(binding)
        binding.remotes = merge_remotes(
            reduce_remotes(remotes),
            *(row.remotes for row in [binding, *moved]),
            *(row.remotes for row in reported),
        )
        if before != _state(binding):
            if is_bound_out_of_reach(actor, fingerprint, binding.remotes):
                raise Conflict(
                    "This repository is bound to a project beyond your reach. Ask an "
                    "administrator to add you to that project, or to move the repository.",
                    code="repository_already_bound",
                    slugs=[],
                )
            binding.save(update_fields=["remotes"])
            changes = [journal.change("repository", binding.id, before, _state(binding))]
            journal.record(actor, "repository_bind", project, changes)
        for row in settled.filter(discarded_at=None):
            if set(row.remotes) <= set(binding.remotes):
                row.delete()
    return binding


def create_bound_project(
    actor: Actor, fingerprint: str, slug: str, display_name: str | None = None
) -> Project:
    """Creates a project and binds the repository to it: both or neither."""
    with writing():
        project = create_project(actor, slug, display_name)
        bind_repository(actor.including(project), project, fingerprint)
    return project


def unbind_repository(actor: Actor, binding: RepositoryBinding) -> JournalEntry | None:
    actor.require_curator(binding.project)
    with writing_to(binding.project):
        stored = RepositoryBinding.objects.filter(id=binding.id).first()
        if stored is None:
            return None
        changes = [journal.change("repository", stored.id, _state(stored), {})]
        stored.delete()
        return journal.record(actor, "repository_unbind", binding.project, changes)


def accept_pending(
    actor: Actor, pending: PendingRepository, project: Project | None = None, *, move: bool = False
) -> RepositoryBinding:
    """Binds it with its remotes: to `project`, or else to the project that it names."""
    _require_decider(actor, pending)
    project = project or pending.project
    if project is None:
        raise InvalidInput(f"project: choose one for {pending}.")
    with writing():
        binding = bind_repository(actor, project, pending.fingerprint, pending.remotes, move=move)
        PendingRepository.objects.filter(id=pending.id).delete()
    return binding


def discard_pending(actor: Actor, pending: PendingRepository) -> None:
    """It stays discarded however often it is seen again."""
    _decide(actor, "repository_discard", pending, discarded=True)


def restore_pending(actor: Actor, pending: PendingRepository) -> None:
    _decide(actor, "repository_restore", pending, discarded=False)


def _decide(actor: Actor, action: str, pending: PendingRepository, *, discarded: bool) -> None:
    _require_decider(actor, pending)
    with writing():
        if _set_discarded(pending.id, discarded):
            states = {"discarded": not discarded}, {"discarded": discarded}
            changes = [journal.change("pending_repository", pending.id, *states)]
            journal.record(actor, action, pending.project, changes)


def _require_decider(actor: Actor, pending: PendingRepository) -> None:
    if not (actor.curates and visible_pending(actor).filter(id=pending.id).exists()):
        actor.require_administrator()
    if pending.project is not None:
        actor.require_curator(pending.project)


def _set_discarded(pending_id: str, discarded: bool) -> bool:
    rows = PendingRepository.objects.filter(id=pending_id, discarded_at__isnull=discarded)
    if discarded:
        return bool(rows.update(discarded_at=clock.now()))
    return bool(rows.update(discarded_at=None, last_seen_at=clock.now()))


def _state(binding: RepositoryBinding) -> dict[str, Any]:
    return {
        "fingerprint": binding.fingerprint,
        "project_id": binding.project_id,
        "remotes": binding.remotes,
    }


@journal.reverts("repository")
def _revert_binding(change: Change, undoing: journal.Undoing) -> None:
    state = change.after or change.before
    rows = RepositoryBinding.objects.filter(
        fingerprint=state["fingerprint"], project=state["project_id"]
    )
    if rows.exists() != bool(change.after):
        raise journal.CannotRevert("The repository's binding has changed since.")
    if not change.before:
        rows.delete()
    elif change.after:
        rows.update(remotes=change.before["remotes"])
    else:
        RepositoryBinding.objects.create(
            id=change.subject_id, created_by=undoing.actor.name, **change.before
        )


@journal.reverts("pending_repository")
def _revert_decision(change: Change, undoing: journal.Undoing) -> None:
    if not _set_discarded(change.subject_id, change.before["discarded"]):
        raise journal.CannotRevert("The pending repository has changed since.")
