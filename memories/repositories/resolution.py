"""Answers a client that asks which project its checkout belongs to."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings

from memories import clock, limits
from memories.access import Actor
from memories.errors import Conflict
from memories.lib.text import clean_optional
from memories.models import PendingRepository, Project, RepositoryBinding
from memories.projects import find_project
from memories.repositories.bindings import is_bound_out_of_reach, shared_bindings, visible_bindings
from memories.repositories.identity import check_fingerprint, merge_remotes, reduce_remotes
from memories.transactions import write_unless_busy, writing

Kind = PendingRepository.Kind


@dataclass(frozen=True)
class Checkout:
    fingerprint: str
    remotes: list[str]
    root_name: str


def resolve_repository(
    actor: Actor,
    fingerprint: str | None,
    remotes: list[str],
    *,
    root_name: str | None = None,
    explicit_slug: str | None = None,
    suggests: bool = False,
) -> dict[str, Any]:
    """`suggests` says that the slug comes from a `.rembric` at the repository's root.

    A client that gets no answer in time captures nothing, so this never waits to write.
    What it could not note, it notes at the next session.
    """
    if fingerprint is None:
        if explicit_slug is not None:
            return {"outcome": "explicit", "slug": explicit_slug, "conflict": None}
        return {"outcome": "unbound", "reason": "no_fingerprint"}

    checkout = Checkout(
        check_fingerprint(fingerprint),
        reduce_remotes(remotes),
        clean_optional("rootName", root_name, limits.FOLDER_NAME) or "",
    )
    bindings = list(visible_bindings(actor, fingerprint))
    slugs = [binding.project.slug for binding in bindings]
    if explicit_slug is not None:
        is_bound = explicit_slug in slugs
        if suggests and not is_bound and (project := find_project(actor, explicit_slug)):
            _note_pending(actor, checkout, Kind.SUGGESTION, project)
        conflict = {"boundSlugs": slugs} if slugs and not is_bound else None
        return {"outcome": "explicit", "slug": explicit_slug, "conflict": conflict}
    fitting = [binding for binding in bindings if binding.fits(checkout.remotes)]
    if not fitting and is_bound_out_of_reach(actor, fingerprint, checkout.remotes):
        return {"outcome": "unbound", "reason": "out_of_reach"}
    bindings = fitting or bindings
    if len(bindings) > 1:
        raise Conflict(
            f"This repository is bound to several projects: {', '.join(slugs)}. "
            "Name one in `.rembric` or REMBRIC_PROJECT_SLUG.",
            code="repository_ambiguous",
            slugs=slugs,
        )
    if not bindings:
        _note_pending(actor, checkout, Kind.UNBOUND, None)
        return {"outcome": "unbound", "reason": "not_bound"}

    [binding] = bindings
    if not fitting:
        _note_pending(actor, checkout, Kind.UNKNOWN_REMOTE, binding.project)
        return {"outcome": "unbound", "reason": "unknown_remote", "knownAs": binding.project.slug}
    if actor.writes and merge_remotes(binding.remotes, checkout.remotes) != binding.remotes:
        write_unless_busy(lambda: _learn_remotes(binding, checkout))
    return {"outcome": "bound", "slug": binding.project.slug}


def _learn_remotes(binding: RepositoryBinding, checkout: Checkout) -> None:
    """A fork's `upstream` stays with the original's binding, or that would become ambiguous."""
    with writing():
        others = shared_bindings(binding.fingerprint).exclude(id=binding.id)
        taken = {remote for other in others for remote in other.remotes}
        free = [remote for remote in checkout.remotes if remote not in taken]
        for stored in RepositoryBinding.objects.select_for_update().filter(id=binding.id):
            stored.remotes = merge_remotes(stored.remotes, free)
            stored.save(update_fields=["remotes"])


def _note_pending(actor: Actor, checkout: Checkout, kind: str, project: Project | None) -> None:
    if actor.writes and not (project and project.is_archived):
        write_unless_busy(lambda: _store_pending(actor, checkout, kind, project))


def _store_pending(actor: Actor, checkout: Checkout, kind: str, project: Project | None) -> None:
    rows = PendingRepository.objects
    key = {"fingerprint": checkout.fingerprint, "kind": kind, "project": project}
    with writing():
        rows.lapsed().delete()
        opened = rows.waiting().filter(opened_by=actor.principal_id).count()
        if opened >= settings.REPO_PENDING_MAX_PER_TOKEN and not rows.filter(**key).exists():
            return
        pending, _ = rows.select_for_update().get_or_create(
            defaults={"opened_by_id": actor.principal_id}, **key
        )
        pending.remotes = merge_remotes(pending.remotes, checkout.remotes)
        pending.root_name = "" if pending.remotes else checkout.root_name or pending.root_name
        pending.last_seen_at = clock.now()
        pending.save(update_fields=["remotes", "root_name", "last_seen_at"])
        if actor.principal_id is not None:
            pending.seen_by.add(actor.principal_id)  # type: ignore[arg-type]
