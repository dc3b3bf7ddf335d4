"""Who somebody is here, and what they may do, from what the single sign-on provider says."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError

from memories import journal
from memories.access import Actor, Role, system_actor
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.models import Project
from memories.transactions import writing
from oauth import people
from oauth.models import Identity, Person

logger = logging.getLogger(__name__)

PROVIDER = system_actor("single sign-on")
Claims = Mapping[str, Any]


class Rights(NamedTuple):
    role: Role
    projects: list[Project] | None  # None reaches every shared project.


def await_identity(actor: Actor, person: Person, email: str) -> None:
    """The next sign-in with this verified address becomes the person's, in place of any other."""
    actor.require_administrator()
    try:
        email = Identity._meta.get_field("awaited_email").clean(email.strip().lower(), None)
        with writing():
            awaited = {"awaited_email": email, "issuer": "", "subject": None}
            Identity.objects.update_or_create(person=person, defaults=awaited)
            _record_link(actor, person)
    except ValidationError:
        raise InvalidInput("email: write an address, such as name@example.com.") from None
    except IntegrityError:
        raise Conflict(f"Another person is linked to {email}.") from None


def person_for(claims: Claims) -> Person:
    """Finds or adds the person. Where groups are mapped, their rights follow at each sign-in."""
    email, rights = _verified_email(claims), _rights(claims)
    domains = {domain.lower().lstrip("@") for domain in settings.OIDC_DOMAINS}
    if "*" not in domains and email.rpartition("@")[2] not in domains:
        raise Forbidden(
            f"{email} is not in a domain that may sign in here."
            if email
            else "The provider gave no verified email address for you."
        )
    with writing():
        person = _known(claims["sub"], email)
        if person and not person.is_active:
            raise Forbidden("Your account is deactivated. Ask an administrator.")
        if person and settings.OIDC_GROUPS:
            _follow(person, rights or Rights(Role.VIEWER, []))
        elif person:
            return person
        elif rights:
            person = _add(claims, email, rights)
    if not (person and rights):
        raise Forbidden("You are in no group that may sign in here. Ask an administrator.")
    return person


def _verified_email(claims: Claims) -> str:
    email = claims.get("email")
    is_verified = str(claims.get("email_verified")).lower() == "true"  # Some send it as text.
    is_address = isinstance(email, str) and "@" in email and email.isprintable()
    return str(email).lower() if is_verified and is_address else ""


def _rights(claims: Claims) -> Rights | None:
    """The highest role, over only those projects for which a group gives that role."""
    groups = claims.get(settings.OIDC_GROUPS_CLAIM)
    groups = groups if isinstance(groups, list) else [groups]
    given = [rights for group, rights in settings.OIDC_GROUPS if group in groups]
    if not given and settings.OIDC_DEFAULT_RIGHTS:
        given = [settings.OIDC_DEFAULT_RIGHTS]
    if not given:
        return None
    highest = max((role for role, _ in given), key=Role.values.index)
    slugs = {slug for role, listed in given if role == highest for slug in listed}
    if "*" in slugs:
        return Rights(Role(highest), None)
    projects = list(Project.objects.shared().filter(slug__in=slugs))
    if missing := slugs - {project.slug for project in projects}:
        logger.warning("Single sign-on names projects that do not exist: %s.", sorted(missing))
    return Rights(Role(highest), projects)


def _known(subject: str, email: str) -> Person | None:
    if identity := Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=subject).first():
        return identity.person
    if email and (identity := Identity.objects.filter(awaited_email=email).first()):
        identity.issuer, identity.subject = settings.OIDC_ISSUER, subject
        identity.awaited_email = None
        identity.save()
        _record_link(PROVIDER, identity.person)
        return identity.person
    return None


def _add(claims: Claims, email: str, rights: Rights) -> Person:
    """A namesake is never taken over: people choose their own usernames."""
    username = email or str(claims.get("preferred_username") or claims["sub"])
    if people.find_person(username):
        raise Conflict(
            f"There is a user {username} already. If it is you, ask an administrator to run "
            "`rembric user link`."
        )
    person = people.create_person(PROVIDER, username, role=rights.role, projects=rights.projects)
    Identity.objects.create(person=person, issuer=settings.OIDC_ISSUER, subject=claims["sub"])
    return person


def _follow(person: Person, rights: Rights) -> None:
    everywhere, projects = rights.projects is None, rights.projects or []
    try:
        people.change_person(
            PROVIDER, person, role=rights.role, all_projects=everywhere, projects=projects
        )
    except Conflict as last_administrator:
        logger.warning("Single sign-on left rights as they were. %s", last_administrator.message)


def _record_link(actor: Actor, person: Person) -> None:
    changes = [journal.change("person", person.pk, {}, {})]
    journal.record(actor, "person_link", None, changes, undoable=False)
