"""Several processes, on PostgreSQL and Redis, sharing nothing else."""

import os
import signal
import socket
import sqlite3
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.rembric.server.calls import finds, one_line, query, request, save, tool
from tests.server import COMMAND, PATIENCE, POSTGRES_URL, free_port, wait_until

pytestmark = pytest.mark.full

SHARED = {
    "REMBRIC_SESSION_SECRET": "one key for every machine of the team, and long enough",
    "REMBRIC_ADMIN_TOKEN": "one admin token for the team",
}
MCP_REQUESTS = 'rembric_request_seconds_count{route="/mcp"'
SWEPT = (
    "SELECT 1 FROM memories_sweepstate WHERE name = 'stale_sessions' AND succeeded_at IS NOT NULL"
)


class Redis:
    """One of the test's own, which it may stop."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            ["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_until(lambda: listens(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(autouse=True)
def _needs_services():
    if not POSTGRES_URL:
        pytest.fail("This needs PostgreSQL. Run it with `make test-all` or `.ci/with-services`.")


@pytest.fixture
def redis(tmp_path):
    redis = Redis(tmp_path)
    redis.start()
    yield redis
    redis.stop()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def another_machine(install, first):
    shared = {name: first.env[name] for name in ("REMBRIC_DATABASE_URL", "REMBRIC_BROKER_URL")}
    return install(fresh=True, **SHARED, **shared)


@contextmanager
def worker(machine):
    with open(machine.home / "worker.log", "w") as log:
        process = subprocess.Popen(
            [*COMMAND, "worker"], env=machine.env, cwd=machine.home, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def children(server):
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    return {int(pid) for task in tasks for pid in task.read_text().split()}


@contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "T (stopped)" in Path(f"/proc/{pid}/status").read_text())
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def metric(server, start):
    lines = request(server, "/metrics", token=server.admin_token).text.splitlines()
    [line] = [line for line in lines if line.startswith(start)]
    return float(line.split()[-1])


def abandons_a_stale_session(server):
    session = tool(server, "memory.session_start")["sessionId"]
    query(server, "UPDATE sessions_app_session SET last_activity_at = '2020-01-01'")
    query(server, "UPDATE memories_sweepstate SET due_at = now() WHERE name = 'stale_sessions'")
    status = f"SELECT status FROM sessions_app_session WHERE id = '{session}'"
    return wait_until(lambda: query(server, status) == [("abandoned",)])


def test_machines_that_start_together_migrate_once_and_share_every_write(install, redis):
    first = install(fresh=True, REMBRIC_BROKER_URL=redis.url, **SHARED)
    second, third = another_machine(install, first), another_machine(install, first)

    with worker(third) as process, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda machine: machine.start(), [first, second]))

        migrations = query(first, "SELECT app, name FROM django_migrations")
        assert len(migrations) == len(set(migrations))
        assert len(query(first, "SELECT 1 FROM oauth_token")) == 1
        for writer, reader in [(first, second), (second, first)] * 5:
            word = uuid.uuid4().hex
            assert finds(reader, word, save(writer, f"Build {word}"))

        wait_until(lambda: query(first, SWEPT))
        assert abandons_a_stale_session(first)

        redis.stop()
        assert finds(second, "outage", save(first, "Saved during the outage"))
        assert request(second, "/readyz").status == 200
        redis.start()
        assert abandons_a_stale_session(first)

        backup = first.run("backup")
        assert (first.stop(), second.stop()) == (0, 0)
        assert "on every machine" in one_line(first.attempt("restore", backup))
        process.terminate()
        assert process.wait(PATIENCE) == 0


def test_two_web_workers_share_a_port_their_metrics_and_their_fate(install, redis):
    server = install(REMBRIC_BROKER_URL=redis.url, **SHARED).start("--workers", "2")
    [sibling] = wait_until(lambda: children(server))

    with paused(server.process.pid):
        through_sibling = save(server, "Saved by the second process")
    with paused(sibling):
        assert finds(server, "second", through_sibling)
        through_first = save(server, "Saved by the original process")
        assert finds(server, "original", through_first)
    with paused(server.process.pid):
        assert finds(server, "original", through_first)
    assert metric(server, MCP_REQUESTS) == 5
    wait_until(lambda: metric(server, "rembric_index_memories") == 4)  # Both, in each index.

    os.kill(sibling, signal.SIGKILL)
    [replacement] = wait_until(lambda: children(server) - {sibling})
    wait_until(lambda: b"--sibling" in Path(f"/proc/{replacement}/cmdline").read_bytes())
    with paused(replacement):
        assert metric(server, "rembric_index_memories") == 2
    with paused(server.process.pid):
        assert finds(server, "original", through_first)
    assert metric(server, MCP_REQUESTS) == 6

    server.kill()
    wait_until(lambda: not listens(server.port))
    server.start("--workers", "2")
    wait_until(lambda: children(server))
    assert server.stop() == 0
    assert not listens(server.port)


def test_one_command_moves_a_sqlite_install_to_postgresql(install):
    server = install(fresh=True)
    postgres = server.env.pop("REMBRIC_DATABASE_URL")
    server.run("project", "create", "shop")
    token = server.run("token", "create", "laptop", "--project", "shop")
    server.start()
    text = 'Tabs\tand \\N, "quotes", 日本語 and 🙂 in src/cart.py'
    as_agent = {"token": token, "slug": "shop"}
    tool(server, "memory.session_start", **as_agent)
    saved = save(server, text, tags=["cart"], **as_agent)
    [before] = tool(server, "memory.get_batch", ids=[saved], **as_agent)["memories"]
    server.stop()
    source = server.data_dir / "rembric.sqlite3"

    server.env["REMBRIC_DATABASE_URL"] = postgres
    server.run("restore", source)

    with closing(sqlite3.connect(source)) as old:
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        counts = [f"SELECT '{name}', count(*) FROM {name}" for (name,) in old.execute(names)]
        changed = {old.execute(sql).fetchone() for sql in counts} - {
            query(server, sql)[0] for sql in counts
        }
    # A restore adds its own entry to the journal, and starts the sweeps afresh.
    assert {name for name, _ in changed} - {"memories_sweepstate"} == {"memories_journalentry"}
    server.start()
    [after] = tool(server, "memory.get_batch", ids=[saved], **as_agent)["memories"]
    assert after | {"lastSeenAt": None} == before | {"lastSeenAt": None}
    assert finds(server, "日本語", saved, **as_agent)
    assert finds(server, "later", save(server, "A later one in src/b.py", **as_agent), **as_agent)
