import pytest

from memories.access import Role
from memories.models import Memory, Project, RepositoryBinding
from oauth import people
from oauth.models import Person
from rembric.models import Connection
from tests.agent import Agent, mint
from tests.api import Caller, refusal

ROOT = "a1" * 20
SAVE = {"type": "project", "title": "Fact", "content": "A fact."}


@pytest.fixture
def bridge(administrator):
    def connect(fingerprint=ROOT, path="/mcp", secret=None):
        headers = {"X-Rembric-Repo-Fingerprint": fingerprint}
        return Agent(secret or mint(administrator), path, **headers).connect()

    return connect


def bound():
    return list(RepositoryBinding.objects.values_list("fingerprint", "project__slug"))


@pytest.mark.parametrize("fingerprint", [ROOT, "unavailable"])
def test_an_unbound_repository_is_never_filed_by_a_guess(bridge, project, fingerprint):
    agent = bridge(fingerprint)
    assert agent.refusal("memory.save", **SAVE)["code"] == "project_unbound"
    Connection.objects.update(project=project, source=Connection.Source.ROOTS)
    assert agent.refusal("memory.search", query="x")["code"] == "project_unbound"
    assert agent.call("project.current")["slug"] is None

    agent.call("project.use", slug="app")
    assert Memory.objects.get(id=agent.save("A fact.")).project == project


@pytest.mark.parametrize(("header", "named"), [(ROOT, ROOT), ("unavailable", None)])
def test_the_current_project_names_the_repository(bridge, project, header, named):
    for path in ("/mcp", "/mcp/app"):
        assert bridge(header, path).call("project.current")["repository"] == {"fingerprint": named}


def test_the_header_never_selects_a_project(bridge, project, other_project):
    bridge().call("project.bind_repository", slug="other")
    assert bridge(path="/mcp/app").call("project.current")["slug"] == "app"
    assert bridge().refusal("memory.save", **SAVE)["code"] == "project_unbound"


@pytest.mark.parametrize("fingerprint", ["", ROOT.upper(), "a" * 41])
def test_a_malformed_header_is_refused(administrator, fingerprint):
    agent = Agent(mint(administrator), "/mcp", **{"X-Rembric-Repo-Fingerprint": fingerprint})
    assert refusal(agent.request("ping")) == (400, "invalid_repository_fingerprint")


def test_creating_and_binding_lets_the_same_connection_save(bridge, administrator):
    agent = bridge()
    created = agent.call("project.create", slug="shop", displayName="Shop", bindRepository=True)

    project = Project.objects.get(slug="shop", display_name="Shop")
    assert created == {"slug": "shop", "projectId": project.id, "bound": True}
    assert Memory.objects.get(id=agent.save("A fact.")).project == project
    body = {"fingerprint": ROOT, "remotes": []}
    assert Caller(administrator, "hook").ok("/api/repositories/resolve", body)["slug"] == "shop"


def test_creating_alone_binds_nothing(bridge):
    agent = bridge()
    assert agent.call("project.create", slug="shop")["bound"] is False
    assert bound() == []
    assert agent.refusal("project.create", slug="shop")["code"] == "conflict"
    assert agent.refusal("project.create", slug="Shop!")["code"] == "invalid_slug"


def test_a_binding_that_fails_leaves_no_project(bridge, project):
    arguments = {"slug": "shop", "bindRepository": True}
    refused = bridge("unavailable").refusal("project.create", **arguments)
    assert refused["code"] == "invalid_repository_fingerprint"

    for _ in range(2):
        bridge().call("project.bind_repository", slug="app")
    refused = bridge().refusal("project.create", **arguments)
    assert (refused["code"], refused["slugs"]) == ("repository_already_bound", ["app"])
    assert bound() == [(ROOT, "app")]
    assert not Project.objects.filter(slug="shop").exists()


def test_a_project_token_neither_creates_nor_binds(bridge, administrator, project):
    agent = bridge(secret=mint(administrator, [project]))
    assert agent.refusal("project.create", slug="shop")["code"] == "admin_token_required"
    assert agent.refusal("project.bind_repository", slug="app")["code"] == "admin_token_required"


def test_a_limited_person_who_may_create_projects_binds_the_new_one(bridge, operator, project):
    person = people.create_person(operator, "dev", role=Role.CURATOR, projects=[project])
    Person.objects.filter(id=person.id).update(can_create_projects=True)
    agent = bridge(secret=mint(person))
    agent.call("project.create", slug="shop", bindRepository=True)
    assert Memory.objects.get(id=agent.save("A fact.")).project.slug == "shop"
