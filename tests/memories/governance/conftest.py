import pytest

from memories import projects
from memories.access import Role
from memories.saving import Draft, save_memory
from oauth import tokens
from oauth.models import Person
from tests.memories.governance.visitor import Visitor


@pytest.fixture
def curator(project):
    """A curator who reaches `project` alone."""
    person = Person.objects.create(username="curator", role=Role.CURATOR)
    person.projects.add(project)
    return person


@pytest.fixture
def minted(administrator):
    return tokens.create_token(administrator.as_actor(), administrator, "laptop", projects=None)


@pytest.fixture
def agent(minted):
    return minted.token.as_actor()


@pytest.fixture
def remember(operator, project):
    def save(title, content=None, *, actor=operator, project=project, type="project", **fields):
        draft = Draft(type=type, title=title, content=content or f"{title}.", **fields)
        return save_memory(actor, project, draft).memory

    return save


@pytest.fixture
def governed(project, operator):
    """`project`, with agents' writes waiting for approval."""
    projects.set_approval_policy(operator, project, True)
    return project


@pytest.fixture
def viewer(project):
    person = Person.objects.create(username="viewer", role=Role.VIEWER)
    person.projects.add(project)
    return person


@pytest.fixture
def site(administrator):
    return Visitor(administrator)
