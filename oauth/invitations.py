"""Links with which a new person joins, or somebody replaces a forgotten password."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse

from memories import clock, journal, limits
from memories.access import Actor, Role, system_actor
from memories.errors import Conflict, InvalidInput, NotFound
from memories.lib.text import clean_optional
from memories.models import Change, Project
from memories.transactions import writing
from oauth import people
from oauth.models import Invitation, Person
from oauth.tokens import digest_of, new_secret

INVITATION_LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(days=1)


class Link(NamedTuple):
    invitation: Invitation
    key: str

    def at(self, origin: str) -> str:
        """`origin` serves if the server has no public address."""
        return f"{settings.PUBLIC_URL or origin.rstrip('/')}{reverse('join')}?key={self.key}"


def invite(
    actor: Actor,
    *,
    role: Role,
    projects: Sequence[Project] | None,
    can_create_projects: bool = False,
    label: str | None = None,
    expires_at: datetime | None = None,
) -> Link:
    """`projects=None` reaches every shared project."""
    if any(project.owner_id is not None for project in projects or ()):
        raise InvalidInput("projects: a private project cannot be shared.")
    invitation = Invitation(
        label=clean_optional("for", label, limits.NAME) or "",
        role=role,
        all_projects=projects is None,
        can_create_projects=can_create_projects,
        expires_at=expires_at or clock.now() + INVITATION_LIFETIME,
    )
    with writing():
        link = _issue(actor, invitation)
        invitation.projects.set(projects or ())
    return link


def offer_reset(actor: Actor, person: Person) -> Link:
    """It replaces any earlier link. Their password works until this one is used."""
    if not person.is_active:
        raise Conflict(f"{person.username} is deactivated.")
    expires_at = clock.now() + RESET_LIFETIME
    with writing():
        for earlier in Invitation.objects.filter(resets=person, used_at=None, revoked_at=None):
            revoke_invitation(actor, earlier)
        return _issue(
            actor, Invitation(resets=person, label=person.username, expires_at=expires_at)
        )


def revoke_invitation(actor: Actor, invitation: Invitation) -> None:
    actor.require_administrator()
    with writing():
        if _end(invitation.id, "revoked_at"):
            _record(actor, "invitation_revoke", invitation, "revoked")


def find_invitation(key: str) -> Invitation:
    invitation = Invitation.objects.filter(digest=digest_of(key.strip())).first()
    if invitation is None:
        raise NotFound("This link is not known here. Check that you have the whole of it.")
    if invitation.state != "active" or not settings.PASSWORDS:
        raise _ended(invitation)
    return invitation


def accept(invitation: Invitation, username: str, password: str) -> Person:
    """A reset link keeps its person's name. After a refusal, the link can be tried again."""
    person = invitation.resets or people.unsaved_person(username, password)
    hashed = people.hash_password(password, person) if invitation.resets else ""
    with writing():
        if not _end(invitation.id, "used_at"):
            raise _ended(Invitation.objects.get(id=invitation.id))
        if invitation.resets:
            people.store_password(person.as_actor(), person, hashed)
        else:
            people.add_person(
                invitation.made_by.as_actor() if invitation.made_by else system_actor("operator"),
                person,
                role=Role(invitation.role),
                projects=None if invitation.all_projects else list(invitation.projects.all()),
                can_create_projects=invitation.can_create_projects,
            )
        _record(person.as_actor(), "invitation_use", invitation, "used")
    return person


def _issue(actor: Actor, invitation: Invitation) -> Link:
    actor.require_administrator()
    if not settings.PASSWORDS:
        raise Conflict("Passwords are off here, so people join through single sign-on.")
    if invitation.state == "expired":
        raise InvalidInput("expires: is in the past.")
    key = new_secret()
    invitation.digest, invitation.made_by_id = digest_of(key), actor.person_id
    invitation.save()
    changes = [journal.change("invitation", invitation.id, {}, {"state": "active"})]
    journal.record(actor, "invitation_create", None, changes)
    return Link(invitation, key)


def _end(invitation_id: str, field: str) -> bool:
    unused = Invitation.objects.filter(id=invitation_id, used_at=None, revoked_at=None)
    return bool(unused.update(**{field: clock.now()}))


def _ended(invitation: Invitation) -> NotFound:
    cause = {"used": "has been used", "expired": "has expired"}.get(invitation.state)
    return NotFound(f"This link {cause or 'was withdrawn'}. Ask an administrator for a new one.")


def _record(actor: Actor, action: str, invitation: Invitation, state: str) -> None:
    changes = [journal.change("invitation", invitation.id, {"state": "active"}, {"state": state})]
    journal.record(actor, action, None, changes, undoable=False)


@journal.reverts("invitation")
def _revert_invitation(change: Change, undoing: journal.Undoing) -> None:
    if not _end(change.subject_id, "revoked_at"):
        raise journal.CannotRevert("The link has been used or revoked already.")
