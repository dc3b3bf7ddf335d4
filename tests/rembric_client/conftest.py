import os

import pytest

from rembric_client import cli
from tests.rembric_client.gateway import Gateway


@pytest.fixture
def gateway(server):
    with Gateway(server.port) as running:
        yield running


@pytest.fixture
def connected(machine, account, slug, gateway):
    """The machine, with variables that name the server behind the gateway."""
    machine.env |= {**account.environment, "REMBRIC_SERVER_URL": gateway.url}
    return machine


@pytest.fixture
def here(machine, monkeypatch):
    """Makes this process the machine, for tests that call the client's functions."""
    monkeypatch.chdir(machine.repository)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, machine.env[name])
    return machine


@pytest.fixture
def inside(connected, here, monkeypatch):
    """Connected, in this process, where the test does the drainer's work itself."""
    for name in ("REMBRIC_SERVER_URL", "REMBRIC_API_TOKEN"):
        monkeypatch.setenv(name, connected.env[name])
    monkeypatch.setattr("rembric_client.processes.in_background", lambda *job: None)
    return connected


@pytest.fixture
def rembric(inside, capsys):
    """Runs a verb in this process, and returns what it printed."""

    def run(*arguments, status=0):
        assert cli.main(list(map(str, arguments))) == status, capsys.readouterr()
        return "".join(capsys.readouterr())

    return run
