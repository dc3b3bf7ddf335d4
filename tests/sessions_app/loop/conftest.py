import pytest

from tests.hooks import Hooks


@pytest.fixture
def hooks(project):
    return Hooks(project)


@pytest.fixture
def teammate(project):
    return Hooks(project, "ben")


@pytest.fixture
def outsider(project, other_project):
    return Hooks(project, "cy", reach=[other_project])
