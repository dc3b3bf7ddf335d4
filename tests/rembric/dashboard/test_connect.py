from memories import projects
from memories.access import Role
from oauth import people
from oauth.models import Grant
from rembric.dashboard.views.connect import HOSTS
from rembric_client import hosts
from sessions_app.lifecycle import start_session
from tests.api import Caller
from tests.oauth.helpers import PUBLIC_URL, App
from tests.rembric.dashboard.conftest import Visitor


def curator_of(operator, project):
    return people.create_person(operator, "curator", role=Role.CURATOR, projects=[project])


def test_the_page_waits_for_this_persons_new_machine(operator, administrator, project, visitor):
    desktop, teammate = Caller(administrator, "desktop"), Caller(curator_of(operator, project), "a")
    start_session(desktop.actor, project)
    visitor.open("connect", since="nonsense")
    since = visitor.response.context["since"]
    for other in (desktop, teammate):
        start_session(other.actor, project, session_id=f"session-{other.actor.name}")
    assert f"?since={since}" in visitor.open("connect", since=since)
    assert "Waiting for the first call" in visitor.text

    start_session(Caller(administrator, "laptop").actor, project, agent="codex")
    assert "It works" in visitor.open("connect", since=since)


def test_the_page_offers_every_host():
    assert set(HOSTS) == set(hosts.NAMES)


def test_a_loopback_address_is_not_offered_without_a_word(visitor, settings):
    page = visitor.client.get("/dashboard/connect", headers={"Host": "127.0.0.1:8787"}).text
    assert "Another machine cannot reach" in page
    assert "new terminal" in page
    settings.PUBLIC_URL = PUBLIC_URL
    assert "REMBRIC_PUBLIC_URL" not in visitor.open("connect")


def test_one_page_has_a_persons_tokens_and_grants(operator, administrator, project, settings):
    settings.PUBLIC_URL = PUBLIC_URL
    curator, app = curator_of(operator, project), App(client_name="<i>Notes")
    Caller(curator, "laptop"), Caller(administrator, "desktop")
    app.browser.force_login(curator)
    app.connect()

    own = Visitor(curator)
    for page in (own.open("machines"), Visitor(administrator).open("machines", person="curator")):
        assert "laptop" in page
        assert "&lt;i&gt;Notes" in page
        assert "desktop" not in page
    own.open("machines", expecting=403, person="admin")
    own.post("do/grants", do="revoke", id=Grant.objects.get().id)
    assert Grant.objects.get().state == "revoked"


def test_its_owner_brings_an_archived_private_project_back(operator, project):
    curator = curator_of(operator, project)
    projects.archive_project(operator, people.private_project(curator))
    own = Visitor(curator)
    own.open("projects")
    own.press("Bring back")
    assert not people.private_project(curator).is_archived
