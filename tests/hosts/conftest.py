import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.model import Model


@pytest.fixture
def scripted():
    with Model() as running:
        yield running


@pytest.fixture
def start(machine, scripted, account, slug):
    """Connects a host, given its driver's class, on a machine whose repository has a project."""
    return lambda driver, **options: driver(machine, scripted, account, **options)


@pytest.fixture(params=DRIVERS, ids=lambda driver: driver.name)
def host(request, start):
    return start(request.param)
