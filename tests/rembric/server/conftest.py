import pytest

from tests.server import Server


@pytest.fixture
def install():
    """Makes installations that are not yet running, and removes them afterwards."""
    made = []

    def install(**options):
        made.append(Server(**options))
        return made[-1]

    yield install
    for each in reversed(made):
        each.close()
