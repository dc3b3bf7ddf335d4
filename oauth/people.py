"""Creating people, changing what they may do, and deactivating them."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Q
from django.dispatch import receiver

from memories import clock, journal, limits
from memories.access import Actor, Role
from memories.errors import Conflict, InvalidInput, NotFound
from memories.models import Change, Project
from memories.projects import insert_project
from memories.signals import project_created
from memories.transactions import writing
from oauth import grants, tokens
from oauth.models import Grant, Invitation, Person, Token

State = dict[str, Any]

ACCESS_STAYS_ENDED = "Their tokens and grants stay revoked, so their agents must connect again."


def find_person(username: str) -> Person | None:
    """In any letter case, which SQLite can compare only in ASCII. The exact spelling wins."""
    username = Person.normalize_username(username.strip())
    names = Person.objects.values_list("username", flat=True)
    alike = [name for name in names if name.casefold() == username.casefold()]
    if not alike:
        return None
    return Person.objects.get(username=username if username in alike else alike[0])


def get_person(username: str) -> Person:
    person = find_person(username)
    if person is None:
        raise NotFound(f"There is no user {username!r}. `rembric user list` shows them.")
    return person


def create_person(
    actor: Actor,
    username: str,
    *,
    role: Role,
    projects: Sequence[Project] | None,
    can_create_projects: bool = False,
    password: str | None = None,
) -> Person:
    """`projects=None` reaches every shared project. Without a password they cannot sign in."""
    actor.require_administrator()
    person = unsaved_person(username, password)
    return add_person(
        actor, person, role=role, projects=projects, can_create_projects=can_create_projects
    )


def unsaved_person(username: str, password: str | None) -> Person:
    """Hashing takes a while, so call it before the transaction."""
    person = Person(username=_clean_username(username))
    person.password = make_password(None) if password is None else hash_password(password, person)
    return person


def add_person(
    actor: Actor,
    person: Person,
    *,
    role: Role,
    projects: Sequence[Project] | None,
    can_create_projects: bool,
) -> Person:
    actor.require_administrator()
    rights = _rights(role, projects is None, projects or (), can_create_projects)
    taken = Conflict(f"A user named {person.username!r} exists already.")
    try:
        with writing():
            if find_person(person.username):
                raise taken
            person.save()
            _set_state(actor, person, rights)
            changes = [journal.change("person", person.pk, {}, {"active": True} | rights)]
            journal.record(actor, "person_create", None, changes)
    except IntegrityError:
        raise taken from None
    return person


def change_person(
    actor: Actor,
    person: Person,
    *,
    role: Role | None = None,
    all_projects: bool | None = None,
    projects: Sequence[Project] | None = None,
    can_create_projects: bool | None = None,
) -> None:
    """Changes what is given. Their tokens and grants follow from the next request."""
    _move(
        actor, "person_change", person, _rights(role, all_projects, projects, can_create_projects)
    )


def deactivate_person(actor: Actor, person: Person) -> None:
    """Also ends their tokens, grants and sign-ins, which reactivation does not bring back."""
    _move(actor, "person_deactivate", person, {"active": False})


def reactivate_person(actor: Actor, person: Person) -> None:
    _move(actor, "person_reactivate", person, {"active": True})


def set_password(actor: Actor, person: Person, password: str) -> None:
    """Django then ends their sign-ins, except one that calls `update_session_auth_hash`."""
    actor.require_token_manager(person.pk)
    store_password(actor, person, hash_password(password, person))


def store_password(actor: Actor, person: Person, hashed: str) -> None:
    actor.require_token_manager(person.pk)
    person.password = hashed
    with writing():
        person.save(update_fields=["password"])
        _end_links(Q(resets=person))
        changes = [journal.change("person", person.pk, {}, {})]
        journal.record(actor, "person_password", None, changes, undoable=False)


def private_project(person: Person) -> Project:
    """The project that only this person and their agents reach. It is made on first use."""
    if project := Project.objects.filter(owner=person).first():
        return project
    with writing():
        Person.objects.select_for_update(no_key=True).get(pk=person.pk)
        # No creatable slug starts with an underscore.
        return Project.objects.filter(owner=person).first() or insert_project(
            Project(slug=f"_private-{person.pk}", display_name="Private", owner=person)
        )


@receiver(project_created)
def _let_the_creator_in(project: Project, actor: Actor, **kwargs: Any) -> None:
    if actor.person_id is not None and not actor.reaches_all_projects:
        person = Person.objects.select_for_update(no_key=True).get(pk=actor.person_id)
        before = _state(person)["projects"]
        person.projects.add(project)
        after = _state(person)["projects"]
        changes = [journal.change("person", person.pk, {"projects": before}, {"projects": after})]
        journal.record(actor, "person_change", None, changes)


def _clean_username(username: str) -> str:
    username = Person.normalize_username(username.strip())
    try:
        Person._meta.get_field("username").clean(username, None)
    except ValidationError:
        raise InvalidInput(
            f"username: use 1 to {limits.NAME} letters, digits and @ . + - _ characters."
        ) from None
    return username


def hash_password(password: str, person: Person) -> str:
    if len(password) > limits.PASSWORD:
        raise InvalidInput(f"password: has over {limits.PASSWORD:,} characters.")
    if not password.isprintable():
        raise InvalidInput("password: holds a character that cannot be typed.")
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    return make_password(password)


def _rights(
    role: Role | None,
    all_projects: bool | None,
    projects: Sequence[Project] | None,
    can_create_projects: bool | None,
) -> State:
    if role is not None and role not in Role.values:
        raise InvalidInput(f"role: choose one of {', '.join(Role.values)}.")
    if any(project.owner_id is not None for project in projects or ()):
        raise InvalidInput("projects: a private project cannot be shared.")
    rights = {
        "role": role and str(role),
        "all_projects": all_projects,
        "projects": None if projects is None else sorted({project.id for project in projects}),
        "can_create_projects": can_create_projects,
    }
    return {key: value for key, value in rights.items() if value is not None}


def _move(actor: Actor, action: str, person: Person, wanted: State) -> None:
    actor.require_administrator()
    with writing():
        _lock(person)
        before = {key: value for key, value in _state(person).items() if key in wanted}
        if before != wanted:
            _set_state(actor, person, wanted)
            changes = [journal.change("person", person.pk, before, wanted)]
            journal.record(actor, action, None, changes)


def _lock(person: Person) -> None:
    """Locks the administrators too, so that two of them cannot remove each other at once.

    `no_key` lets rows that point to a person commit, such as a refresh that holds its grant's lock.
    """
    locking = Person.objects.select_for_update(no_key=True)
    list(locking.filter(role=Role.ADMINISTRATOR).order_by("pk"))
    person.refresh_from_db(from_queryset=locking)


def _state(person: Person) -> State:
    return {
        "active": person.is_active,
        "role": str(person.role),
        "all_projects": person.all_projects,
        "projects": sorted(person.projects.values_list("id", flat=True)),
        "can_create_projects": person.can_create_projects,
    }


def _set_state(actor: Actor, person: Person, wanted: State) -> None:
    state = _state(person) | wanted
    if not (state["active"] and state["role"] == Role.ADMINISTRATOR):
        _require_another_administrator(person)
        _end_links(Q(made_by=person))
    if person.is_active and not state["active"]:
        _end_access(actor, person)
    person.is_active = state["active"]
    person.role = state["role"]
    person.all_projects = state["all_projects"]
    person.can_create_projects = state["can_create_projects"]
    person.save()
    person.projects.set(state["projects"])


def _require_another_administrator(person: Person) -> None:
    if not (person.is_active and person.is_administrator):
        return
    others = Person.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exclude(pk=person.pk)
    admin_token = Token.objects.filter(is_admin_token=True, revoked_at=None)
    if not (
        any(other.can_sign_in for other in others)
        or admin_token.filter(principal__person__in=others).exists()
    ):
        raise Conflict(
            f"{person.username} is the last administrator who can sign in. "
            "First make another one, with a password."
        )


def _end_access(actor: Actor, person: Person) -> None:
    for token in Token.objects.filter(principal__person=person, revoked_at=None):
        tokens.revoke_token(actor, token, for_good=True)
    for grant in Grant.objects.filter(principal__person=person, revoked_at=None):
        grants.revoke_grant(actor, grant)
    person.sign_ins.all().delete()
    _end_links(Q(resets=person))


def _end_links(which: Q) -> None:
    Invitation.objects.filter(which, used_at=None, revoked_at=None).update(revoked_at=clock.now())


@journal.reverts("person")
def _revert_person(change: Change, undoing: journal.Undoing) -> None:
    person = Person.objects.get(pk=change.subject_id)
    _lock(person)
    state = _state(person)
    if state | change.after != state:
        raise journal.CannotRevert(f"User {person.username} has changed since.")
    _set_state(undoing.actor, person, change.before or {"active": False})
    if not change.before:
        undoing.remarks.append(f"{person.username} is deactivated, and the name stays taken.")
    elif change.after == {"active": False} and person.principals.exists():
        undoing.remarks.append(f"{person.username} is active again. {ACCESS_STAYS_ENDED}")
