import os

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.core.cache import cache
from django.db.models.signals import post_migrate
from django.test import override_settings

from memories import projects
from memories.access import Role, system_actor
from memories.search import embedding
from oauth.models import Person
from tests.agent import Agent, mint
from tests.browser import browser, page  # noqa: F401
from tests.fixtures import account, machine, server, slug  # noqa: F401

MODEL = "Xenova/all-MiniLM-L6-v2"

# Django makes these rows anew after every test, which takes longer than most tests. We use neither.
post_migrate.disconnect(create_contenttypes)
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


@pytest.fixture(scope="session")
def downloaded_model():
    """The default model's name, for a `Server`. It is in the hub's cache by then."""
    with override_settings(EMBEDDING_MODEL=MODEL):
        status = embedding.load(timeout=600)
    if status.state != "ready":
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"The embedding model could not be downloaded: {status.detail}")
    return MODEL


@pytest.fixture
def model(downloaded_model):
    """Turns the embedding model on in this process. `@pytest.mark.model` does the same."""
    with override_settings(EMBEDDING_MODEL=downloaded_model):
        embedding.load()
        yield downloaded_model


@pytest.fixture(autouse=True)
def _model_when_marked(request):
    if request.node.get_closest_marker("model"):
        request.getfixturevalue("model")


@pytest.fixture(autouse=True)
def _empty_cache():
    """One test's failed attempts must not lock the next one out."""
    cache.clear()


@pytest.fixture
def operator():
    return system_actor("operator")


@pytest.fixture
def default_project(transactional_db):
    """Every database fixture builds on this one, so transactions really commit."""
    return projects.ensure_default_project()


@pytest.fixture
def project(default_project, operator):
    return projects.create_project(operator, "app")


@pytest.fixture
def other_project(default_project, operator):
    return projects.create_project(operator, "other")


@pytest.fixture
def administrator(default_project):
    return Person.objects.create(username="admin", role=Role.ADMINISTRATOR)


@pytest.fixture
def agent(administrator, project):
    """Calls tools on `/mcp/app` with scope `*`."""
    return Agent(mint(administrator), "/mcp/app")
