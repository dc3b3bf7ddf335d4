"""The fixtures that need no Django, so that the client's tests also run on Python 3.9."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.machine import Account, Machine
from tests.server import Server

# A proxy may be needed for the model, but must not get what tests send to their own servers.
_exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), f"127.0.0.1,localhost,{_exempt or ''}"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """One real server for the whole run. Give your test its own projects and tokens in it."""
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def account(server):
    return Account(server)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def slug(machine, account):
    """A new project on the shared server, which the machine's repository names."""
    name = account.new_project()
    (machine.repository / ".rembric").write_text(f"PROJECT_SLUG={name}\n")
    return name
