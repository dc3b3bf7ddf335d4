import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core import serializers
from django.core.cache import cache
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st
from oauth2_provider import models as toolkit

from memories import clock, journal
from memories.errors import Forbidden
from memories.models import JournalEntry
from oauth import grants, people, tokens
from oauth.cleanup import clear_expired
from oauth.models import Grant, Person, SignIn
from tests.oauth.helpers import PUBLIC_URL, App, authenticate, reach, refusal_code


def error_of(response):
    assert response.json()["error_description"]
    return response.status_code, response.json()["error"]


def assert_ended(app, pair):
    assert refusal_code(pair["access_token"]) in ("token_invalid", "token_revoked")
    assert "error" in app.refresh(pair).json()


def ago(**span):
    return clock.now() - timedelta(**span)


def test_an_access_token_is_an_actor_like_any_other(
    app, operator, administrator, project, django_assert_num_queries
):
    pair = app.connect()
    assert (pair["token_type"], pair["expires_in"]) == ("Bearer", 3600)
    static = authenticate(tokens.create_token(operator, administrator, "t", projects=[project])[1])
    actor = authenticate(pair["access_token"])
    assert actor == Grant.objects.get().as_actor()
    assert actor == replace(
        static,
        name="oauth:Notes",
        principal_id=actor.principal_id,
        reaches_private=False,
        via_oauth=True,
    )
    with django_assert_num_queries(1):
        authenticate(pair["access_token"])


def test_a_token_works_under_any_name_of_the_server(app):
    secret = app.connect()["access_token"]
    for host in ("localhost:8787", "127.0.0.1:8787", "memory.example.com"):
        assert authenticate(secret, HTTP_HOST=host).writes


def test_a_person_and_a_client_stay_one_principal(app, curator):
    def principal(pair):
        return authenticate(pair["access_token"]).principal_id

    pair = app.connect()
    first = principal(pair)
    assert principal(app.refresh(pair).json()) == principal(app.connect()) == first
    app.browser.force_login(curator)
    assert principal(app.connect()) != first


def test_no_code_or_token_is_stored(app):
    code = app.code()
    pair = app.exchange(code).json()
    models = (Grant, toolkit.Grant, toolkit.AccessToken, toolkit.RefreshToken, JournalEntry)
    stored = "".join(serializers.serialize("json", model.objects.all()) for model in models)
    assert tokens.digest_of(code) in stored
    assert not any(s in stored for s in (code, pair["access_token"], pair["refresh_token"]))


def test_a_code_needs_its_client_verifier_address_and_resource(app):
    code = app.code()
    for fields, expected in [
        ({"code_verifier": "é" * 43}, (400, "invalid_grant")),
        ({"code_verifier": None}, (400, "invalid_request")),
        ({"client_id": App().id}, (400, "invalid_grant")),
        ({"client_id": "unknown"}, (401, "invalid_client")),
        ({"redirect_uri": "https://app.example.com/other"}, (400, "invalid_request")),
        ({"resource": f"{PUBLIC_URL}/mcp/other"}, (400, "invalid_target")),
        ({"resource": "https://other.example.com/mcp/app"}, (400, "invalid_target")),
    ]:
        assert error_of(app.exchange(code, **fields)) == expected, fields
    assert error_of(app.exchange(tokens.digest_of(code))) == (400, "invalid_grant")
    assert app.exchange(code, resource=f"{PUBLIC_URL}/mcp/app/").status_code == 200


@pytest.mark.parametrize("path", ["/token", "/revoke"])
def test_a_malformed_form_names_its_fault(client, oauth_on, path):
    form = "application/x-www-form-urlencoded"
    for response in (
        client.post(path, "a=1&" * 2000, form),
        client.post(path, "client_id=%00", form),
        client.post(f"{path}?token=secret", "client_id=a", form),
        client.post(path, {"client_id": "a"}, "application/json"),
    ):
        assert error_of(response) == (400, "invalid_request")


def test_a_code_expires(app):
    code = app.code()
    assert toolkit.Grant.objects.get().expires < clock.now() + timedelta(seconds=121)
    toolkit.Grant.objects.update(expires=ago(seconds=1))
    assert error_of(app.exchange(code)) == (400, "invalid_grant")


def test_reusing_a_code_ends_the_grant_but_only_with_its_verifier(app):
    code = app.code()
    pair = app.exchange(code).json()
    assert error_of(app.exchange(code, code_verifier="x" * 43)) == (400, "invalid_grant")
    assert authenticate(pair["access_token"])
    assert error_of(app.exchange(code)) == (400, "invalid_grant")
    assert_ended(app, pair)


def test_a_refresh_rotates_and_reuse_ends_that_grant_alone(app):
    first, unrelated = app.connect(), app.connect()
    second = app.refresh(first).json()
    third = app.refresh(second).json()
    assert refusal_code(second["access_token"]) == "token_invalid"
    assert reach(third["access_token"]) == {"app"}

    assert error_of(app.refresh(first)) == (400, "invalid_grant")
    assert_ended(app, third)
    assert "used again" in JournalEntry.objects.get(action="grant_revoke").reason
    assert authenticate(unrelated["access_token"])


@pytest.mark.parametrize("spend", ["code", "refresh token"])
def test_simultaneous_uses_make_one_pair(app, spend):
    secret, together = app.code() if spend == "code" else app.connect(), threading.Barrier(4)

    def use(_):
        together.wait()
        try:
            return (app.exchange if spend == "code" else app.refresh)(secret)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        pairs = [each.json() for each in pool.map(use, range(4)) if each.status_code == 200]
    assert len(pairs) == (1 if spend == "code" else 4)
    assert len({(pair["access_token"], pair["refresh_token"]) for pair in pairs}) == 1


def test_a_retried_refresh_gets_the_same_pair_until_the_grace_ends(app):
    first = app.connect()
    lost, retried = app.refresh(first, scope="read").json(), app.refresh(first).json()
    assert retried | {"expires_in": 3600} == lost
    assert reach(retried["access_token"]) == {"app"}
    assert error_of(App().refresh(first)) == (400, "invalid_grant")

    toolkit.RefreshToken.objects.exclude(revoked=None).update(revoked=ago(seconds=61))
    assert error_of(app.refresh(first)) == (400, "invalid_grant")
    assert_ended(app, retried)


def test_the_grace_does_not_outlive_a_revocation(app):
    first = app.connect()
    app.revoke(app.refresh(first).json()["access_token"])
    assert error_of(app.refresh(first)) == (400, "invalid_grant")


def test_a_refresh_narrows_but_never_widens(app):
    narrowed = app.refresh(app.connect(), scope="read").json()
    assert not authenticate(narrowed["access_token"]).writes
    reading = app.refresh(app.connect({"access": "read"}), scope="mcp read").json()
    assert reading["scope"] == "read"
    assert not authenticate(reading["access_token"]).writes
    assert error_of(app.refresh(reading, resource=f"{PUBLIC_URL}/mcp")) == (400, "invalid_target")


def test_each_secret_serves_its_own_purpose_and_client(app):
    pair, stranger = app.connect(), App()
    assert refusal_code(pair["refresh_token"]) == "token_invalid"
    assert error_of(app.refresh({"refresh_token": pair["access_token"]})) == (400, "invalid_grant")
    assert error_of(stranger.refresh(pair)) == (400, "invalid_grant")
    assert stranger.revoke(pair["refresh_token"]).json() == {}
    assert app.revoke("unknown").json() == {}
    assert authenticate(pair["access_token"])


def test_an_expired_access_token_refreshes_until_its_grant_lapses(app):
    pair = app.connect()
    toolkit.AccessToken.objects.update(expires=ago(seconds=1))
    assert refusal_code(pair["access_token"]) == "token_expired"
    clear_expired()
    pair = app.refresh(pair).json()
    assert Grant.objects.get().expires_at > clock.now() + timedelta(days=29)
    Grant.objects.update(expires_at=ago(seconds=1))
    assert error_of(app.refresh(pair)) == (400, "invalid_grant")


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_revoking_either_token_ends_the_grant(app, kind):
    pair = app.connect()
    response = app.revoke(pair[kind])
    assert (response.status_code, response.json()) == (200, {})
    assert_ended(app, pair)


def test_people_revoke_their_own_grants_and_administrators_any(app, administrator, curator):
    pair = app.connect()
    assert not grants.list_grants(curator.as_actor())
    [grant] = grants.list_grants(administrator.as_actor())
    for outsider in (curator.as_actor(), grant.as_actor()):
        with pytest.raises(Forbidden):
            grants.revoke_grant(outsider, grant)
    grants.revoke_grant(administrator.as_actor(), grant)
    assert_ended(app, pair)


def test_undoing_a_consent_ends_the_grant(app, operator):
    pair = app.connect()
    journal.undo(operator, JournalEntry.objects.get(action="grant_create"))
    assert_ended(app, pair)


def test_a_revoked_client_is_told_to_register_again(app, operator):
    pair = app.connect()
    grants.revoke_client(operator, grants.list_clients(operator).get())
    assert_ended(app, pair)
    assert error_of(app.refresh(pair)) == (401, "invalid_client")


@pytest.mark.parametrize("how", ["operation", "column"])
def test_a_deactivated_person_has_no_working_token_or_code(app, curator, operator, how):
    app.browser.force_login(curator)
    pair, code = app.connect(), app.code()
    if how == "operation":
        people.deactivate_person(operator, curator)
        people.reactivate_person(operator, curator)
    else:
        Person.objects.filter(pk=curator.pk).update(is_active=False)
    assert_ended(app, pair)
    assert error_of(app.exchange(code)) == (400, "invalid_grant")


def test_turning_oauth_off_stops_its_tokens(app, settings):
    pair = app.connect()
    settings.PUBLIC_URL = ""
    assert refusal_code(pair["access_token"]) == "token_invalid"


def test_the_address_limit_lets_a_live_refresh_token_through(app):
    pair = app.connect()
    statuses = [app.refresh({"refresh_token": "wrong"}).status_code for _ in range(50)]
    assert statuses == [400] * 49 + [429]
    assert app.refresh(pair).status_code == 200


def test_clean_up_removes_what_expired_and_nothing_else(app, operator):
    App(), App()
    spent = app.connect()
    live, revoked = app.refresh(spent).json(), app.connect()
    app.revoke(revoked["refresh_token"])
    toolkit.Application.objects.update(created=ago(days=8))
    toolkit.Grant.objects.update(expires=ago(seconds=1))
    SignIn.objects.update(expire_date=ago(seconds=1))
    recent = App()

    assert clear_expired() == 6
    assert clear_expired() == 0
    assert {client.client_id for client in grants.list_clients(operator)} == {app.id, recent.id}
    assert authenticate(live["access_token"])
    toolkit.RefreshToken.objects.exclude(revoked=None).update(revoked=ago(minutes=2))
    app.refresh(spent)
    assert_ended(app, live)


FIELDS = ["client_id", "code_verifier", "redirect_uri", "resource", "scope", "client", "user"]


@pytest.mark.slow
@given(st.sampled_from(FIELDS), st.text() | st.text().map("https://{}".format))
def test_any_field_gets_an_answer_and_no_wider_token(app, name, value):
    cache.clear()
    response = app.exchange(app.code({"access": "read"}), **{name: value})
    if response.status_code == 200:
        assert not authenticate(response.json()["access_token"]).writes
    else:
        assert error_of(response)[0] in (400, 401)
