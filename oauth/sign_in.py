"""Signing in to the dashboard and the admin, whatever the means."""

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest

from memories import journal, limits
from memories.access import system_actor
from memories.errors import Forbidden, Unauthenticated
from memories.transactions import writing
from oauth import people, throttling
from oauth.models import Person, Token
from oauth.session_store import WITH_ADMIN_TOKEN
from oauth.tokens import digest_of, prefix_of

ADMIN_TOKEN = "the admin token"


def signed_in_person(request: HttpRequest) -> Person:
    """For a view behind `login_required`."""
    if not isinstance(request.user, Person):
        raise Unauthenticated("Sign in first.", code="not_signed_in")
    return request.user


def with_password(request: HttpRequest, username: str, password: str) -> None:
    throttling.check_lockout(request)
    if not settings.PASSWORDS:
        raise Unauthenticated("Passwords are off here. Use single sign-on.")
    known = people.find_person(username)
    username = known.username if known else username
    person = None
    if username.isprintable() and len(password) <= limits.PASSWORD:
        person = auth.authenticate(request, username=username, password=password)
    if not (isinstance(person, Person) and admit(request, person, "a password")):
        note_failure(request, username)
        raise Unauthenticated("The username or password is wrong.")


def admit(request: HttpRequest, person: Person, means: str) -> bool:
    """Signs in a person who has proved who they are, unless they were deactivated meanwhile."""
    with writing():
        if Person.objects.select_for_update(no_key=True).filter(pk=person.pk, is_active=True):
            _start(request, person, means)
            return True
    return False


def with_admin_token(request: HttpRequest, secret: str) -> None:
    """Any other token, valid or not, gets the same answer as a wrong one."""
    secret = secret.strip()
    if prefix_of(secret) is None:
        throttling.check_lockout(request)
    live = Token.objects.filter(is_admin_token=True, digest=digest_of(secret))
    if live.exists():
        with writing():
            token = live.select_for_update().first()
            if token and token.state == "active" and token.principal.person.is_active:
                _start(request, token.principal.person, ADMIN_TOKEN)
                return
    throttling.check_lockout(request)
    note_failure(request)
    raise Unauthenticated("That is not the admin token.")


def used_admin_token(request: HttpRequest) -> bool:
    return bool(request.session.get(WITH_ADMIN_TOKEN))


def confirm_password(request: HttpRequest, password: str) -> None:
    """Asks a signed-in person to prove it again, under the same lockout."""
    throttling.check_lockout(request)
    person = signed_in_person(request)
    if not person.check_password(password):
        note_failure(request, person.username)
        raise Unauthenticated("The current password is wrong.")


def confirm_presence(request: HttpRequest, person: Person, secret: str) -> None:
    """For a request with this person's token. The admin token serves its owner as a password."""
    if prefix_of(secret) is None:
        throttling.check_lockout(request)
    own = Token.objects.filter(is_admin_token=True, principal__person=person)
    if own.filter(Token.states()["active"], digest=digest_of(secret.strip())).exists():
        return
    throttling.check_lockout(request)
    if not (len(secret) <= limits.PASSWORD and person.check_password(secret)):
        note_failure(request, person.username)
        raise Forbidden(f"That is not the password of {person.username}.", code="password_wrong")


def _start(request: HttpRequest, person: Person, means: str) -> None:
    request.session.flush()
    auth.login(request, person)
    request.session[WITH_ADMIN_TOKEN] = means == ADMIN_TOKEN
    # Saved under the lock, so that a revocation either comes first or finds this row.
    request.session.save()
    reason = f"With {means}, from {throttling.client_address(request)}."
    journal.record(person.as_actor(), "sign_in", None, reason=reason)


def note_failure(request: HttpRequest, username: str = "") -> None:
    throttling.note_failure(request)
    # An unknown name stays out of the journal: it is often a password in the wrong field.
    known = username.isprintable() and Person.objects.filter(username=username).exists()
    reason = f"{f'As {username}, from' if known else 'From'} {throttling.client_address(request)}."
    with writing():
        journal.record(system_actor("sign-in"), "sign_in_failed", None, reason=reason)
