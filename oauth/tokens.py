"""Minting, rotating and revoking API tokens."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from memories import clock, journal, limits
from memories.access import Actor, ActorKind, Role
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.lib.text import clean
from memories.models import Change, Project
from memories.transactions import writing
from oauth.models import Person, Principal, SignIn, Token

SECRET_PREFIX = "rmb_"
ACCESS_TOKEN_PREFIX = "rmb_at_"
REFRESH_TOKEN_PREFIX = "rmb_rt_"

_GENERATED = re.compile(r"(rmb_(?:at_|rt_)?)[A-Za-z0-9_-]{43}")


class Minted(NamedTuple):
    token: Token
    secret: str


def new_secret(prefix: str = SECRET_PREFIX) -> str:
    return prefix + secrets.token_urlsafe(32)


def prefix_of(secret: str) -> str | None:
    """None for a secret that the server did not generate, which may therefore be guessable."""
    match = _GENERATED.fullmatch(secret)
    return match[1] if match else None


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(
    actor: Actor,
    owner: Person,
    name: str,
    *,
    projects: Sequence[Project] | None,
    read_only: bool = False,
    expires_at: datetime | None = None,
    unattended: bool = False,
) -> Minted:
    """`projects=None` reaches every project that the owner does, now and later."""
    actor.require_token_manager(owner.pk)
    name = clean("name", name, limits.NAME).strip()
    if expires_at is not None and expires_at <= clock.now():
        raise InvalidInput("expires: is in the past.")

    secret = new_secret()
    with writing():
        check_rights(owner, projects, read_only)
        if _is_taken(owner, name):
            raise Conflict(
                f"A token named {name!r} exists already. Revoke it, or choose another name."
            )
        token = Token.objects.create(
            name=name,
            principal=Principal.objects.create(person=owner, name=name),
            digest=digest_of(secret),
            all_projects=projects is None,
            read_only=read_only,
            expires_at=expires_at,
            unattended=unattended,
        )
        token.projects.set(projects or ())
        changes = [journal.change("token", token.id, {}, _state(token))]
        journal.record(actor, "token_create", None, changes)
    return Minted(token, secret)


def rotate_token(actor: Actor, token: Token, secret: str | None = None) -> Minted:
    """Replaces the secret. The token keeps its rights and its sessions."""
    actor.require_token_manager(token.principal.person_id)
    secret = secret or new_secret()
    with writing():
        live = Token.objects.filter(id=token.id, revoked_at=None)
        if not live.update(digest=digest_of(secret), imported_hash=""):
            raise Conflict(f"Token {token.name} is revoked.")
        _end_sign_ins(token)
        changes = [journal.change("token", token.id, _state(token), _state(token))]
        journal.record(actor, "token_rotate", None, changes, undoable=False)
    token.refresh_from_db()
    return Minted(token, secret)


def revoke_token(actor: Actor, token: Token, *, for_good: bool = False) -> None:
    _move(actor, "token_revoke", token, {"revoked": True}, undoable=not for_good)


def delete_token(actor: Actor, token: Token) -> None:
    """Hides a revoked token from lists. Its row stays, because sessions point to it."""
    _move(actor, "token_delete", token, {"deleted": True})


def check_rights(owner: Person, projects: Sequence[Project] | None, read_only: bool) -> None:
    """Call it inside the transaction that hands them out, so that no deactivation slips past."""
    owner = Person.objects.select_for_update(no_key=True).get(pk=owner.pk)
    person = owner.as_actor()
    if not owner.is_active:
        raise Conflict(f"{owner.username} is deactivated.")
    if not (read_only or person.writes):
        raise Forbidden(f"{owner.username} is a viewer, and can hold only read-only tokens.")
    if projects is not None and not projects:
        raise InvalidInput("projects: choose at least one.")
    for project in projects or ():
        person.require_read(project)


def _is_taken(owner: Person, name: str) -> bool:
    """Among a person's tokens that are not revoked. The lock holds until the name is stored."""
    Person.objects.select_for_update(no_key=True).get(pk=owner.pk)
    return Token.objects.filter(principal__person=owner, name=name, revoked_at=None).exists()


def _move(
    actor: Actor, action: str, token: Token, wanted: dict[str, bool], undoable: bool = True
) -> None:
    actor.require_token_manager(token.principal.person_id)
    with writing():
        if wanted.get("revoked"):
            _require_another_way_in(actor, token)
        token.refresh_from_db(from_queryset=Token.objects.select_for_update())
        before = _state(token)
        if before | wanted != before:
            _set_state(token, before | wanted)
            changes = [journal.change("token", token.id, before, _state(token))]
            journal.record(actor, action, None, changes, undoable=undoable)


def _require_another_way_in(actor: Actor, token: Token) -> None:
    """The operator, who has the server's command line, always has one."""
    if not token.is_admin_token or actor.kind == ActorKind.SYSTEM:
        return
    administrators = Person.objects.filter(role=Role.ADMINISTRATOR).order_by("pk")
    locked = administrators.select_for_update(no_key=True)
    if not any(person.can_sign_in for person in locked):
        raise Conflict(
            "No administrator could sign in without the admin token. First set a password, at "
            f"/dashboard/password. If it has leaked, run `rembric token rotate {token.name}`."
        )


def _state(token: Token) -> dict[str, bool]:
    return {"revoked": token.revoked_at is not None, "deleted": token.deleted_at is not None}


def _set_state(token: Token, state: dict[str, bool]) -> None:
    if state["revoked"]:
        _end_sign_ins(token)
    elif state["deleted"]:
        raise Conflict(f"Revoke token {token.name} before deleting it.")
    token.revoked_at = (token.revoked_at or clock.now()) if state["revoked"] else None
    token.deleted_at = (token.deleted_at or clock.now()) if state["deleted"] else None
    token.save(update_fields=["revoked_at", "deleted_at"])


def _end_sign_ins(token: Token) -> None:
    if token.is_admin_token:
        SignIn.objects.filter(with_admin_token=True).delete()


@journal.reverts("token")
def _revert_token(change: Change, undoing: journal.Undoing) -> None:
    if not change.before:
        _require_another_way_in(undoing.actor, Token.objects.get(id=change.subject_id))
    token = Token.objects.select_for_update().get(id=change.subject_id)
    if _state(token) != change.after:
        raise journal.CannotRevert(f"Token {token.name} has changed since.")
    state = change.before or {"revoked": True, "deleted": False}
    if not (state["revoked"] or token.principal.person.is_active):
        raise journal.CannotRevert(f"The owner of token {token.name} is deactivated.")
    if token.revoked_at and not state["revoked"] and _is_taken(token.principal.person, token.name):
        raise journal.CannotRevert(f"Its owner has another token named {token.name} by now.")
    _set_state(token, state)
