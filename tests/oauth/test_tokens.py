from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.test import RequestFactory
from hypothesis import given
from hypothesis import strategies as st

from memories import clock, journal, projects
from memories.access import Role
from memories.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from memories.models import JournalEntry, Project
from oauth import bearer, people, tokens
from oauth.models import Token
from tests.oauth.helpers import authenticate, reach, refusal_code

EVERY = {"default", "app", "other"}


@pytest.fixture
def minted(operator, administrator, project):
    return tokens.create_token(operator, administrator, "laptop", projects=[project])


@pytest.mark.parametrize(
    ("scope", "chosen", "read_only"),
    [
        ("*", None, False),
        ("read:*", None, True),
        ("project:{id}", {"app"}, False),
        ("read:project:{id}", {"app"}, True),
        ("projects", {"app", "other"}, False),
        ("read:projects", {"app", "other"}, True),
    ],
)
def test_each_scope(operator, administrator, project, other_project, scope, chosen, read_only):
    listed = chosen and list(Project.objects.filter(slug__in=chosen))
    token, secret = tokens.create_token(
        operator, administrator, "t", projects=listed, read_only=read_only
    )
    actor, every = authenticate(secret), Project.objects.all()
    assert token.scope == scope.format(id=project.id)
    assert actor == token.as_actor()
    assert {p.slug for p in every if actor.can_read(p)} == reach(secret) == (chosen or EVERY)
    assert {p.slug for p in every if actor.can_write(p)} == (set() if read_only else reach(secret))
    assert actor.has_admin_scope == (scope == "*")
    assert not actor.curates
    with suppress(Forbidden):
        projects.create_project(actor, "new")
    assert Project.objects.filter(slug="new").exists() == (scope == "*")


def test_a_token_in_use_costs_one_query(minted, django_assert_num_queries):
    authenticate(minted.secret)
    assert Token.objects.get().last_used_at is not None
    with django_assert_num_queries(1):
        authenticate(minted.secret)


def test_only_a_digest_is_stored(minted):
    assert minted.secret.startswith("rmb_")
    assert minted.secret[4:] not in str(Token.objects.values().get())


def test_each_fault_of_the_header_has_its_code(minted):
    for header, code in [
        (None, "missing_token"),
        ("", "malformed_authorization"),
        ("Bearer ", "malformed_authorization"),
        (minted.secret, "malformed_authorization"),
        (f"Basic {minted.secret}", "malformed_authorization"),
        (f"Bearer {minted.secret}x", "token_invalid"),
    ]:
        headers = {} if header is None else {"Authorization": header}
        with pytest.raises(Unauthenticated) as refused:
            bearer.authenticate(RequestFactory().get("/", headers=headers))
        assert refused.value.code == code
    relaxed = RequestFactory().get("/", headers={"Authorization": f"bEARER  {minted.secret} "})
    assert bearer.authenticate(relaxed).name == "laptop"


@given(st.text(st.characters()))
def test_any_other_secret_is_refused(minted, secret):
    cache.clear()
    assert refusal_code(secret) in ("token_invalid", "malformed_authorization")


def test_a_token_dies_at_its_expiry(operator, administrator, monkeypatch):
    expiry = clock.now() + timedelta(hours=1)
    _, secret = tokens.create_token(operator, administrator, "t", projects=None, expires_at=expiry)
    monkeypatch.setattr(clock, "now", lambda: expiry - timedelta(milliseconds=1))
    assert authenticate(secret)
    monkeypatch.setattr(clock, "now", lambda: expiry)
    assert refusal_code(secret) == "token_expired"
    with pytest.raises(InvalidInput, match="in the past"):
        tokens.create_token(operator, administrator, "late", projects=None, expires_at=expiry)


def test_rotation_keeps_the_principal_and_the_rights(operator, minted):
    before = authenticate(minted.secret)
    rotated = tokens.rotate_token(operator, minted.token)
    assert authenticate(rotated.secret) == before
    assert refusal_code(minted.secret) == "token_invalid"


def test_revocation_holds_at_once_and_can_be_undone(operator, minted):
    tokens.revoke_token(operator, minted.token)
    assert refusal_code(minted.secret) == "token_revoked"
    with pytest.raises(Conflict, match="is revoked"):
        tokens.rotate_token(operator, minted.token)
    journal.undo(operator, JournalEntry.objects.get(action="token_revoke"))
    assert authenticate(minted.secret)


def test_only_a_revoked_token_is_deleted_and_its_name_is_free(operator, administrator, minted):
    with pytest.raises(Conflict, match="Revoke"):
        tokens.delete_token(operator, minted.token)
    tokens.revoke_token(operator, minted.token)
    tokens.delete_token(operator, minted.token)
    again = tokens.create_token(operator, administrator, "laptop", projects=None)
    assert again.token.principal != minted.token.principal


def test_people_mint_their_own_tokens_within_their_reach(curator, administrator, other_project):
    actor = curator.as_actor()
    own = tokens.create_token(actor, curator, "own", projects=None)
    assert reach(own.secret) == {"app"}
    assert not authenticate(own.secret).has_admin_scope
    for minter, owner, chosen in [
        (actor, curator, [other_project]),
        (administrator.as_actor(), curator, [other_project]),
        (actor, administrator, None),
        (authenticate(own.secret), curator, None),
    ]:
        with pytest.raises(Forbidden):
            tokens.create_token(minter, owner, "more", projects=chosen)
    with pytest.raises(InvalidInput, match="at least one"):
        tokens.create_token(actor, curator, "empty", projects=[])


@pytest.mark.parametrize("change", [tokens.rotate_token, tokens.revoke_token, tokens.delete_token])
def test_nobody_changes_anothers_token(curator, minted, change):
    with pytest.raises(Forbidden):
        change(curator.as_actor(), minted.token)


def test_a_token_shrinks_with_its_owner(operator, curator, project, other_project):
    _, secret = tokens.create_token(operator, curator, "t", projects=[project])
    people.change_person(operator, curator, role=Role.VIEWER, projects=[project, other_project])
    assert (reach(secret), authenticate(secret).writes) == ({"app"}, False)
    with pytest.raises(Forbidden, match="read-only"):
        tokens.create_token(operator, curator, "writing", projects=None)
    people.change_person(operator, curator, projects=[other_project])
    assert reach(secret) == set()
