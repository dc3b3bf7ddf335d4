"""Invitations, reset links, and the names of a team's tokens."""

import uuid
from datetime import timedelta

import httpx2
import pytest
from django.test import Client

from memories import clock, journal
from memories.access import Role
from memories.errors import Conflict, Forbidden, NotFound
from memories.models import JournalEntry
from oauth import invitations, people, tokens
from oauth.models import Invitation, Person
from tests.memories.governance.test_erasure import places_holding
from tests.memories.governance.visitor import Visitor
from tests.oauth.helpers import PASSWORD
from tests.oauth.test_sign_in import NEW_PASSWORD, is_signed_in
from tests.server import PATIENCE


def join(browser, key, username="newcomer", password=NEW_PASSWORD):
    form = {"key": key, "username": username, "password": password, "again": password}
    return browser.post("/dashboard/join", form)


def test_an_invitation_makes_one_person_with_its_rights(client, administrator, project):
    page = Visitor(administrator).do("add", model=Invitation, role="curator", projects=[project.id])
    url = page.context["url"]
    key = url.partition("key=")[2]
    assert places_holding(key) == []
    assert "invited as curator of app" in client.get(url).text
    assert "exists already" in join(client, key, username="ADMIN").text
    assert "too short" in join(client, key, password="a1").text

    assert join(client, key)["Location"] == "/dashboard/connect"
    assert is_signed_in(client)
    person = people.get_person("newcomer")
    assert (person.role, person.as_actor().project_ids) == ("curator", {project.id})
    assert JournalEntry.objects.get(action="person_create").person == administrator
    assert "has been used" in join(Client(), key, username="second").text


def test_a_link_that_two_people_opened_serves_one(operator, default_project):
    link = invitations.invite(operator, role=Role.VIEWER, projects=None)
    invitations.accept(link.invitation, "first", PASSWORD)
    with pytest.raises(NotFound):
        invitations.accept(link.invitation, "second", PASSWORD)


def test_a_link_ends_by_time_revocation_undo_or_its_makers_demotion(
    client, operator, administrator, curator
):
    def invite(actor):
        return invitations.invite(actor, role=Role.ADMINISTRATOR, projects=None)

    with pytest.raises(Forbidden):
        invite(curator.as_actor())
    undone = invite(operator)
    journal.undo(operator, JournalEntry.objects.get(action="invitation_create"))
    expired, revoked, orphan = invite(operator), invite(operator), invite(administrator.as_actor())
    past = clock.now() - timedelta(seconds=1)
    Invitation.objects.filter(id=expired.invitation.id).update(expires_at=past)
    invitations.revoke_invitation(operator, revoked.invitation)
    people.change_person(operator, curator, role=Role.ADMINISTRATOR)
    people.change_person(operator, administrator, role=Role.CURATOR)

    for key in (undone.key, expired.key, revoked.key, orphan.key, "", "\0"):
        assert join(client, key).status_code == 404
    assert Person.objects.count() == 2


def test_a_reset_link_replaces_a_password_and_ends_sign_ins(client, administrator, curator):
    site, elsewhere = Visitor(administrator), Visitor(curator).client
    assert "url" not in site.do("reset", administrator).context
    replaced, key = (site.do("reset", curator).context["url"].partition("key=")[2] for _ in "12")
    assert join(client, replaced).status_code == 404
    assert is_signed_in(elsewhere)

    join(client, key, username="admin")
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert people.get_person("curator").check_password(NEW_PASSWORD)
    assert not people.get_person("admin").check_password(NEW_PASSWORD)
    assert join(client, key).status_code == 404


def test_a_reset_link_outlives_no_new_password_or_deactivation(client, operator, curator):
    key = invitations.offer_reset(operator, curator).key
    people.set_password(operator, curator, PASSWORD)
    assert join(client, key).status_code == 404
    key = invitations.offer_reset(operator, curator).key
    people.deactivate_person(operator, curator)
    people.reactivate_person(operator, curator)
    assert join(client, key).status_code == 404


def test_a_tokens_name_is_its_owners_until_it_is_revoked(operator, administrator, curator):
    def create(owner):
        return tokens.create_token(operator, owner, "laptop", projects=None).token

    first, _ = create(curator), create(administrator)
    with pytest.raises(Conflict):
        create(curator)
    tokens.revoke_token(operator, first)
    create(curator)
    with pytest.raises(Conflict):
        journal.undo(operator, JournalEntry.objects.get(action="token_revoke"))


@pytest.mark.slow
def test_the_commands_invite_and_tell_namesakes_apart(server, account):
    name = f"laptop-{uuid.uuid4().hex}"
    url = server.run("user", "invite", "--project", account.new_project())
    with httpx2.Client(timeout=PATIENCE, trust_env=False) as browser:
        assert "invited as viewer" in browser.get(url).text
        form = {"username": name, "password": PASSWORD, "again": PASSWORD}
        form["csrfmiddlewaretoken"] = browser.cookies["rembric_csrf"]
        assert browser.post(url, data=form).status_code == 302
    for owner in ("admin", name):
        server.run("token", "create", name, "--read-only", "--user", owner)
    assert "Add --user" in server.attempt("token", "revoke", name).stderr
    server.run("token", "revoke", name, "--user", name)
    assert server.run("token", "rotate", name).startswith("rmb_")
