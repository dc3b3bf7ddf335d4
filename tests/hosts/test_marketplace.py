"""Each host installs Rembric from a clone of this repository, by its own commands."""

import json
import shutil
import sys

import pytest

from tests.hosts.drivers import ClaudeCode, Codex, Hermes, Pi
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
    folder = tmp_path / "source"
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("rembric_client", ".claude-plugin"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=ignored)
    shutil.copy(CHECKOUT / "package.json", folder)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All of it"]):
        machine.git(*arguments, cwd=folder)
    return folder


def unconnected(start, driver):
    """The host, with a `python3` on its PATH."""
    host = start(driver, connects=False)
    (programs := host.machine.home / "programs").mkdir()
    (programs / "python3").symlink_to(sys._base_executable)
    host.programs = [programs]
    return host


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


def test_claude_code(start, source, machine, account, slug):
    host, tool = unconnected(start, ClaudeCode), "mcp__plugin_rembric_rembric__memory_save"
    host.write(".claude/settings.json", {"permissions": {"allow": [tool]}})
    options = ["--config", f"url={account.url}", "--config", f"token={account.token}"]

    succeed(host, "plugin", "validate", "--strict", source)
    succeed(host, "plugin", "marketplace", "add", source)
    succeed(host, "plugin", "install", PLUGIN, *options)

    save = [Call("ToolSearch", {"query": f"select:{tool}"}), Call(tool, SAVE)]
    assert [path.name for path in files_holding(machine.home, account.token)] == [
        ".credentials.json"
    ]
    assert tool not in check_alone_and_beside_connect(host, account, slug, save)[0]


def test_codex(start, source, machine, account, slug):
    host = unconnected(start, Codex)
    machine.env |= account.environment

    succeed(host, "plugin", "marketplace", "add", source)
    succeed(host, "plugin", "add", PLUGIN)

    check_alone_and_beside_connect(host, account, slug, host.memory_tool("memory.save", **SAVE))


def test_pi(start, source, machine, account, slug):
    host = unconnected(start, Pi)
    machine.env |= account.environment

    succeed(host, "install", source)

    check_alone_and_beside_connect(host, account, slug, host.memory_tool("memory.save", **SAVE))


def test_hermes(start, source, machine, account, slug):
    host = unconnected(start, Hermes)
    folder = f"{source.as_uri()}#rembric_client/hosts/hermes/plugin"

    succeed(host, "plugins", "install", folder, "--no-enable")
    machine.env |= account.environment
    succeed(host, "memory", "setup", "rembric")

    check_a_turn(host, account, slug, host.memory_tool("memory.save", **SAVE))
    machine.run("doctor")
