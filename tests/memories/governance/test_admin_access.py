"""Projects, repositories, people, tokens and OAuth in admin."""

import pytest
from oauth2_provider.models import Application

from memories.models import PendingRepository, Project, RepositoryBinding
from oauth import grants
from oauth.models import Grant, Person, Token
from sessions_app.lifecycle import start_session
from tests.agent import Agent
from tests.memories.governance.test_erasure import places_holding
from tests.memories.governance.visitor import Visitor, address, words

ROOT_COMMIT = "a" * 40
PASSWORD = "correct horse battery"


def works(secret):
    return Agent(secret, "/mcp/app").request("ping").status_code == 200


def test_a_token_has_no_rights_by_default(site, administrator):
    assert " checked" not in site.get(address(Token, "add")).text
    page = site.do("add", model=Token, name="ci", owner=administrator.pk, access="write")
    assert "Choose some projects" in words(page)
    assert not Token.objects.exists()


def test_a_secret_is_shown_once_and_rotation_keeps_the_sessions(curator, project):
    visitor = Visitor(curator)
    page = visitor.do("add", model=Token, name="ci", access="write", projects=[project.id])
    secret, token = page.context["secret"], Token.objects.get()
    assert (page.redirect_chain, "no-store" in page["Cache-Control"]) == ([], True)
    assert works(secret)
    assert secret not in visitor.open(token).text
    assert places_holding(secret) == []

    session = start_session(token.as_actor(), project).session
    rotated = visitor.do("rotate", token).context["secret"]
    assert (works(secret), works(rotated)) == (False, True)
    assert Agent(rotated, "/mcp/app").call("memory.session_end", sessionId=session.id)["applied"]

    visitor.do("revoke", token)
    assert not works(rotated)
    assert visitor.list(Token, state="revoked") == [token]
    visitor.do("delete", token)
    assert visitor.list(Token) == []


def test_people_mint_only_within_their_own_reach(viewer, administrator, project, other_project):
    visitor = Visitor(viewer)
    visitor.do("add", model=Token, name="a", access="write", projects=[project.id])
    visitor.do("add", model=Token, name="b", access="read", projects=[other_project.id])
    assert not Token.objects.exists()
    visitor.do(
        "add", model=Token, name="c", access="read", all_projects="on", owner=administrator.pk
    )
    assert Token.objects.get().principal.person == viewer


def test_a_person_from_creation_to_deactivation(site, project):
    fields = {"username": "sam", "role": "curator", "projects": [project.id]}
    assert "too short" in words(site.do("add", model=Person, password="abc", **fields))
    site.do("add", model=Person, password=PASSWORD, **fields)
    person = Person.objects.get(username="sam")
    assert person.check_password(PASSWORD)
    assert site.form("rights", person).context["form"]["projects"].value() == [project.id]

    site.do("rights", person, role="curator", can_create_projects="on")
    site.do("password", person, password=PASSWORD * 2)
    person.refresh_from_db()
    assert person.check_password(PASSWORD * 2)
    visitor = Visitor(person)
    visitor.do("add", model=Project, slug="mine")
    assert [each.slug for each in visitor.list(Project)] == ["mine"]

    site.do("deactivate", person)
    assert visitor.get("/admin/").request["PATH_INFO"] == "/dashboard/login"


def test_the_last_administrator_stays(site, administrator):
    assert "last administrator" in words(site.do("deactivate", administrator))


def test_a_projects_policy_is_set_and_undone(site, project, default_project):
    page = site.do("configure", project, requires_approval="on", capture="on", retention_days=30)
    assert Project.objects.get(id=project.id).requires_approval
    site.undo(page)
    assert not Project.objects.get(id=project.id).requires_approval

    site.do("archive", project, default_project)
    assert site.list(Project, status="archived") == [project]
    site.do("unarchive", project)
    assert site.list(Project, status="archived") == []


def test_repositories_are_bound_moved_and_unbound(site, project, other_project):
    fields = {"model": RepositoryBinding, "project": project.id}
    assert "root commit" in words(site.do("add", fingerprint="main", **fields))
    site.do("add", fingerprint=ROOT_COMMIT, remotes="git@example.com:team/app.git", **fields)
    site.do("rebind", RepositoryBinding.objects.get(), project=other_project.id, move="on")
    binding = RepositoryBinding.objects.get()
    assert (binding.project, binding.remotes) == (other_project, ["example.com/team/app"])
    site.do("unbind", binding)

    pending = PendingRepository.objects.create(fingerprint=ROOT_COMMIT, kind="unbound")
    site.do("discard", pending)
    assert site.list(PendingRepository, view="discarded") == [pending]
    site.do("bind", pending, project=project.id)
    assert RepositoryBinding.objects.get().project == project


@pytest.fixture
def grant(curator):
    client = Application.objects.create(name="Desktop", redirect_uris="https://example.com/back")
    return grants.create_grant(curator, client, "code", projects=None, read_only=False)


def test_people_revoke_their_own_grants(grant, curator, viewer):
    assert Visitor(viewer).do("revoke", grant).status_code == 404
    Visitor(curator).do("revoke", grant)
    assert Grant.objects.get().state == "revoked"


def test_an_administrator_revokes_a_client(grant, site):
    assert "Revoked “Desktop”" in words(site.do("revoke", grant.client))
    assert not Application.objects.exists()
