"""What people have allowed OAuth clients to do, and taking it back."""

from collections.abc import Sequence
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import QuerySet
from oauth2_provider.models import Application, RefreshToken
from oauth2_provider.settings import oauth2_settings

from memories import clock, journal, limits
from memories.access import Actor
from memories.models import Change, Project
from memories.transactions import writing
from oauth.models import Grant, Person, Principal
from oauth.tokens import check_rights


def create_grant(
    person: Person,
    client: Application,
    code_digest: str,
    *,
    projects: Sequence[Project] | None,
    read_only: bool,
    reaches_private: bool = True,
) -> Grant:
    """`projects=None` reaches every project that the person does, now and later."""
    with writing():
        check_rights(person, projects, read_only)
        # A client chooses its own name, so the prefix keeps it from passing for a token.
        principal, _ = Principal.objects.get_or_create(
            person=person,
            client_id=client.client_id,
            defaults={"name": f"oauth:{client}"[: limits.NAME]},
        )
        code_lifetime = timedelta(seconds=oauth2_settings.AUTHORIZATION_CODE_EXPIRE_SECONDS)
        grant = Grant.objects.create(
            principal=principal,
            client=client,
            code_digest=code_digest,
            all_projects=projects is None,
            read_only=read_only,
            reaches_private=reaches_private,
            expires_at=clock.now() + code_lifetime,
        )
        grant.projects.set(projects or ())
        state = {"client": client.client_id, "scope": grant.scope, "revoked": False}
        changes = [journal.change("grant", grant.id, {}, state)]
        journal.record(person.as_actor(), "grant_create", None, changes)
    return grant


def list_grants(actor: Actor) -> QuerySet[Grant]:
    """The actor's own grants, or everybody's for an administrator. Newest first."""
    grants = Grant.objects.select_related("client", "principal__person")
    if not actor.administers:
        grants = grants.filter(principal__person=actor.person_id)
    return grants.prefetch_related("projects").order_by("-created_at", "-id")


def list_clients(actor: Actor) -> QuerySet[Application]:
    actor.require_administrator()
    clients: QuerySet[Application] = Application.objects.order_by("-created", "-id")
    return clients


def redirect_hosts(actor: Actor) -> set[str | None]:
    """Where the actor's OAuth client receives its codes. Unlike its name, that says who it is."""
    if not actor.via_oauth:
        return set()
    clients = Application.objects.filter(approvals__principal=actor.principal_id)
    uris = clients.values_list("redirect_uris", flat=True).first() or ""
    return {urlsplit(uri).hostname for uri in uris.split()}


def revoke_grant(actor: Actor, grant: Grant) -> None:
    actor.require_token_manager(grant.principal.person_id)
    end_grant(actor, grant)


def end_grant(actor: Actor, grant: Grant, reason: str | None = None) -> None:
    """For a caller whose right is settled. Its tokens are destroyed, so there is no undo."""
    with writing():
        if _end(grant):
            changes = [journal.change("grant", grant.id, {"revoked": False}, {"revoked": True})]
            journal.record(actor, "grant_revoke", None, changes, reason=reason, undoable=False)


def revoke_client(actor: Actor, client: Application) -> None:
    """Ends everybody's grants to it, and deletes its registration. Its sessions stay."""
    actor.require_administrator()
    with writing():
        for grant in Grant.objects.filter(client=client):
            end_grant(actor, grant)
        changes = [
            journal.change("client", client.client_id, {"revoked": False}, {"revoked": True})
        ]
        journal.record(actor, "client_revoke", None, changes, undoable=False)
        client.delete()


def _end(grant: Grant) -> bool:
    now = clock.now()
    if not Grant.objects.filter(id=grant.id, revoked_at=None).update(revoked_at=now):
        return False
    grant.revoked_at = now
    RefreshToken.revoke_family(grant.token_family)
    return True


@journal.reverts("grant")
def _revert_grant(change: Change, undoing: journal.Undoing) -> None:
    grant = Grant.objects.filter(id=change.subject_id).first()
    if grant is None or not _end(grant):
        raise journal.CannotRevert("The grant has ended already.")
