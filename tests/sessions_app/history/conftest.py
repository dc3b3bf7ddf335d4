import pytest

from memories.search import index
from tests.talk import Talker


@pytest.fixture
def ana(project):
    index.unload()
    return Talker(project, "ana")


@pytest.fixture
def ben(project):
    return Talker(project, "ben")
