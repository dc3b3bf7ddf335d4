"""Each host installs Rembric from a clone of this repository, by its own commands."""

import json
import shutil
import sys

import pytest

from tests.hosts.drivers import ClaudeCode, Codex, Hermes, Pi
from tests.hosts.git_server import GitServer
from tests.hosts.model import Call, Say
from tests.hosts.test_every_host import LESSON, QUESTION, of_kind
from tests.machine import files_holding
from tests.server import CHECKOUT

pytestmark = pytest.mark.full

PLUGIN = "rembric@rembric-memory"
SAVE = {"type": "project", "title": "Port", "content": "It is 8080."}


@pytest.fixture
def source(machine, tmp_path):
    """A repository with the parts of this one that the plugins use."""
    folder = tmp_path / "team" / "rembric.git"
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("rembric_client", ".claude-plugin"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=ignored)
    shutil.copy(CHECKOUT / "package.json", folder)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All of it"]):
        machine.git(*arguments, cwd=folder)
    return folder


@pytest.fixture
def forge(source, tmp_path):
    with GitServer(tmp_path) as running:
        yield running


@pytest.fixture
def address(forge):
    return f"{forge.url}/team/rembric.git"


@pytest.fixture
def unconnected(start, forge, machine):
    """Starts a host that has a `python3` on its PATH, and can reach the repository's address."""
    (programs := machine.home / "programs").mkdir()
    (programs / "python3").symlink_to(sys._base_executable)

    def make(driver):
        host = start(driver, connects=False)
        host.programs, host.ports = [programs], [forge.server_port]
        return host

    return make


def succeed(host, *arguments):
    done = host.run(arguments)
    assert done.returncode == 0, done.stdout + done.stderr


def check_a_turn(host, account, slug, save):
    """The turn gets its memories, skills and tools, and is captured once."""
    account.save(slug, LESSON)
    before = len(host.machine.run("activity", **account.environment).splitlines())

    steps = host.ask(QUESTION, [host.shell("echo one"), *save, Say("Fixed it.")])

    assert steps[0].count("kept in replay_store") == 1
    assert "rembric-remember" in steps[0]
    assert host.machine.spooled() == []
    lines = host.machine.run("activity", **account.environment).splitlines()[before:]
    events = list(map(json.loads, lines))
    assert [len(of_kind(events, kind)) for kind in ("prompt", "tool", "reply")] == [1, 1, 1]
    return events[0]["session"], steps


def check_alone_and_beside_connect(host, account, slug, save):
    session, _ = check_a_turn(host, account, slug, save)
    [saved] = account.call(slug, "memory.search", query="8080")["memories"]
    assert account.sessions_of(slug, saved["id"]) == [session]

    assert "also has" not in host.machine.connect(host.name, account)
    _, steps = check_a_turn(host, account, slug, host.memory_tool("memory.save", **SAVE))
    assert "duplicate" in steps[-1]
    return steps


def test_claude_code(unconnected, source, address, machine, account, slug):
    host, tool = unconnected(ClaudeCode), "mcp__plugin_rembric_rembric__memory_save"
    host.write(".claude/settings.json", {"permissions": {"allow": [tool]}})
    options = ["--config", f"url={account.url}", "--config", f"token={account.token}"]

    succeed(host, "plugin", "validate", "--strict", source)
    succeed(host, "plugin", "marketplace", "add", address)
    succeed(host, "plugin", "install", PLUGIN, *options)

    save = [Call("ToolSearch", {"query": f"select:{tool}"}), Call(tool, SAVE)]
    assert [path.name for path in files_holding(machine.home, account.token)] == [
        ".credentials.json"
    ]
    assert tool not in check_alone_and_beside_connect(host, account, slug, save)[0]


def test_with_only_the_plugin_the_agent_gives_a_repository_its_project(
    unconnected, source, machine, account, slug
):
    (machine.repository / ".rembric").unlink()
    host, tool = unconnected(ClaudeCode), "mcp__plugin_rembric_rembric__project_create"
    host.write(".claude/settings.json", {"permissions": {"allow": ["mcp__plugin_rembric_rembric"]}})
    options = ["--config", f"url={account.url}", "--config", f"token={account.token}"]
    succeed(host, "plugin", "marketplace", "add", source)
    succeed(host, "plugin", "install", PLUGIN, *options)
    create = Call(tool, {"slug": f"{slug}-new", "bindRepository": True})

    host.ask("Set it up.", [Call("ToolSearch", {"query": f"select:{tool}"}), create, Say("Done.")])

    assert "Ask the agent to create a Rembric project" in host.output
    account.save(f"{slug}-new", LESSON)
    assert "replay_store" in host.ask(QUESTION, [Say("Done.")])[0]


def test_codex(unconnected, address, machine, account, slug):
    host = unconnected(Codex)
    machine.env |= account.environment

    succeed(host, "plugin", "marketplace", "add", address)
    succeed(host, "plugin", "add", PLUGIN)

    check_alone_and_beside_connect(host, account, slug, host.memory_tool("memory.save", **SAVE))


def test_pi(unconnected, address, machine, account, slug):
    host = unconnected(Pi)
    machine.env |= account.environment

    succeed(host, "install", address)

    check_alone_and_beside_connect(host, account, slug, host.memory_tool("memory.save", **SAVE))


def test_hermes(unconnected, address, machine, account, slug):
    host = unconnected(Hermes)
    folder = f"{address}#rembric_client/hosts/hermes/plugin"

    succeed(host, "plugins", "install", folder, "--no-enable")
    machine.env |= account.environment
    succeed(host, "memory", "setup", "rembric")

    check_a_turn(host, account, slug, host.memory_tool("memory.save", **SAVE))
    machine.run("doctor")
