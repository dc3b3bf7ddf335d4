"""One person's server: `connect` starts it, and whoever needs it starts it again."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from rembric_client import local_server
from tests.rembric_client.helpers import Session
from tests.server import Server, free_port, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def stopped(machine):
    """A server's data, and the options with which `rembric` would run a server on it."""
    server = Server()
    options = machine.beside(server) | {"REMBRIC_PORT": str(server.port)}
    yield server, options
    machine.attempt("service", "stop", **options)
    server.close()


def process_of(server):
    return json.loads((server.data_dir / "server.json").read_text())["pid"]


def crash(server):
    os.kill(process_of(server), signal.SIGKILL)
    wait_until(lambda: not local_server.is_running(server.data_dir))


def test_connect_starts_it_and_bridges_start_one_again(machine, stopped):
    server, options = stopped
    assert server.url in machine.run("connect", "codex", "--yes", **options)
    machine.run("init", "--yes")
    first = process_of(server)
    assert "No server" not in machine.run("connect", "gemini", "--yes", **options)
    assert process_of(server) == first

    crash(server)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with ThreadPoolExecutor() as pool:
        # A repository's settings, in an agent's environment, must not reach the server.
        bridge = {"input": json.dumps(call), "REMBRIC_PORT": "1"}
        list(pool.map(lambda _: machine.run("mcp", "--host", "codex", **bridge), range(3)))
    wait_until(lambda: process_of(server) != first)

    assert "Remembered" in machine.run("remember", "Ports start at 9000")
    assert (machine.client_dir / "server.log").read_text().count("is running at") == 1
    assert "is running at" in (machine.client_dir / "server.log.1").read_text()  # The first.


def test_a_hook_starts_it_without_waiting_until_the_user_stops_it(machine, stopped):
    server, options = stopped
    machine.run("connect", "claude-code", "--yes", **options)
    machine.run("init", "--yes")
    crash(server)

    Session(machine).hook("UserPromptSubmit", prompt="Tidy up.")

    wait_until(lambda: local_server.is_running(server.data_dir))
    assert len(machine.activity("--kind", "prompt")) == 1
    moved = machine.run("service", "start", **options | {"REMBRIC_PORT": str(free_port())})
    assert "run `rembric connect claude-code`" in moved
    machine.run("service", "stop")
    assert "Cannot reach" in machine.attempt("list").stderr
    assert not local_server.is_running(server.data_dir)


def test_without_consent_nothing_starts_and_a_failed_start_names_its_cause(
    machine, stopped, server
):
    data, options = stopped
    assert "--yes" in machine.attempt("connect", "codex", **options).stderr
    assert not (data.data_dir / "server.json").exists()

    done = machine.attempt(
        "connect", "codex", "--yes", **options | {"REMBRIC_PORT": str(server.port)}
    )

    assert "did not start" in done.stderr
    assert str(server.port) in done.stderr
    assert "not started on demand" in machine.attempt("service", "status").stdout
