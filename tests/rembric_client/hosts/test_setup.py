"""`connect`, `doctor` and `disconnect`, for every host."""

import json
from pathlib import Path

import pytest

from rembric_client import commands, hosts, manifests
from rembric_client.checkup import Checkup
from rembric_client.hosts.hermes.selection import Selection, provider
from rembric_client.setup.command import server_command
from tests.rembric_client.helpers import LESSON, QUESTION, Session
from tests.server import CHECKOUT

OWN_SETTINGS = {
    "hermes": {
        ".hermes/config.yaml": "# Mine\nmemory:\n    provider: honcho # For now\n",
        ".hermes/profiles/work/config.yaml": "model: big\n",
    },
    "opencode": {".config/opencode/opencode.json": "{}\n"},
    "pi": {".pi/agent/extensions/mine.js": "export default () => {};\n"},
    "cursor": {".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "x"}]}}\n'},
    "copilot": {".copilot/mcp-config.json": '{"mcpServers": {"mine": {"command": "x"}}}\n'},
    "vscode": {".config/Code/User/mcp.json": '{\n  // Mine\n  "servers": {"mine": {}}\n}\n'},
    "gemini": {".gemini/settings.json": '{\n  // Mine\n  "theme": "dark"\n}\n'},
}


@pytest.mark.parametrize(
    ("name", "own"), [*OWN_SETTINGS.items(), ("cursor", {}), ("hermes", {})], ids=str
)
def test_disconnect_leaves_the_home_as_connect_found_it(inside, name, own):
    def state():
        return next(Checkup(str(inside.repository), [name]).findings()).state

    inside.write(own)

    assert commands.run("connect", [name, "--yes"]) == 0
    assert state() == "ok"
    hosts.setup(name).edits()[0].path.unlink()
    assert state() == "not_configured"
    inside.write(own)
    assert commands.run("connect", [name, "--yes"]) == 0

    assert commands.run("disconnect", [name]) == 0
    left = inside.files()
    if not server_command():  # With only the client, its command stays, to connect again with.
        del left[".local/bin/rembric"], left[".profile"]
    assert left == own


def test_disconnect_removes_what_a_failed_connect_had_made(inside, capsys):
    (inside.home / ".cursor").mkdir()
    # Unlike a permission, a name that leaves no room for its draft's suffix stops root too.
    (inside.home / ".cursor/mcp.json").symlink_to("x" * 250)
    assert commands.run("connect", ["cursor", "--yes"]) == 1
    assert "Cannot write" in capsys.readouterr().err
    assert list(inside.files()) == [".cursor/hooks.json"]

    assert commands.run("disconnect", ["cursor"]) == 0

    assert inside.files() == {}


def test_cursor_gets_underscores_and_its_workspace(inside):
    assert commands.run("connect", ["cursor", "--yes"]) == 0

    server = json.loads((inside.home / ".cursor/mcp.json").read_text())["mcpServers"]["rembric"]
    arguments = [a.replace("${workspaceFolder}", str(inside.repository)) for a in server["args"]]
    call = {"name": "project_current", "arguments": {}}
    requests = [{"method": "tools/list"}, {"method": "tools/call", "params": call}]
    lines = [json.dumps({"jsonrpc": "2.0", "id": n, **each}) for n, each in enumerate(requests)]
    said = inside.run(
        *arguments, command=[server["command"]], input="\n".join(lines), cwd=inside.home
    )

    listed, current = sorted(map(json.loads, said.splitlines()), key=lambda reply: reply["id"])
    names = [tool["name"] for tool in listed["result"]["tools"]]
    assert "memory_save" in names
    assert all("." not in name and len(f"rembric{name}") <= 60 for name in names)
    assert current["result"]["structuredContent"]["slug"].startswith("shop-")


def test_the_skills_that_two_hosts_share_go_with_the_last(inside):
    skill = inside.home / ".copilot/skills/rembric-remember/SKILL.md"
    assert commands.run("connect", ["copilot", "vscode", "--yes"]) == 0

    assert commands.run("disconnect", ["copilot"]) == 0
    assert skill.exists()
    assert commands.run("disconnect", ["vscode"]) == 0
    assert not skill.exists()


@pytest.mark.parametrize("own", ["", "grep -o 'session_id' | sed \"s/_/ /\""])
def test_the_status_line_keeps_the_users_own_and_makes_no_request(
    inside, account, slug, gateway, own
):
    def shown():
        command = json.loads(path.read_text())["statusLine"]["command"]
        event = json.dumps({"session_id": session.id})
        return inside.run(command, command=["sh", "-c"], input=event).splitlines()

    before = {"statusLine": {"type": "command", "command": own, "padding": 1}} if own else {}
    inside.write({".claude/settings.json": json.dumps(before)})
    path, session = inside.home / ".claude/settings.json", Session(inside)
    account.save(slug, LESSON)
    for flags in (["--status-line"], ["--status-line"], []):
        assert commands.run("connect", ["claude-code", "--yes", *flags]) == 0

    session.next().prompt(QUESTION)
    gateway.set("down")
    assert shown() == ["session id"] * bool(own) + [f"rembric: {slug} · 1 recalled"]
    session.next().prompt("Go on.")
    assert shown()[-1].startswith(f"rembric: {slug} · unreachable · ")

    gateway.set("working")
    assert commands.run("connect", ["claude-code", "--yes", "--no-status-line"]) == 0
    assert json.loads(path.read_text()).get("statusLine") == before.get("statusLine")
    assert commands.run("connect", ["claude-code", "--yes", "--status-line"]) == 0
    assert commands.run("disconnect", ["claude-code"]) == 0
    assert json.loads(path.read_text()) == before


def test_the_plugins_files_are_those_that_make_docs_writes():
    for name, text in manifests.generated().items():
        assert (CHECKOUT / name).read_text(encoding="utf-8") == text, "Run `make docs`."


def test_another_plugin_in_our_place_stops_connect(inside, capsys):
    inside.write(own := {".hermes/plugins/rembric/__init__.py": "# An earlier plugin\n"})

    assert commands.run("connect", ["hermes", "--yes"]) == 1

    assert "another plugin" in capsys.readouterr().err
    assert inside.files() == own


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "model:\n  provider: custom\n",
        "memory:\n  limit: 5\nmodel:\n  provider: custom\n",
        "\ufeffmemory:  # Mine\n\n# A note\n    other:\n      provider: deep\n    provider: ''\n",
        "memory:\n  provider:\n",
        'memory:\n  "provider": "mem0"  # For now\n',
        "memory: {}\n",
        "memory:x: 1\n",
        "memory: {limit: 5}\n",
        "memory: {limit: 5, provider: mem0} # Mine\n",
        "tools:\n  memory:\n    provider: deep\n",
    ],
)
def test_hermess_settings_change_in_one_value_and_back(text, newline):
    edit, text = Selection(Path("config.yaml")), text.replace("\n", newline)

    chosen = edit.apply(text)

    assert (provider(chosen), edit.apply(chosen)) == ("rembric", chosen)
    assert [chosen.count(word) for word in ("custom", "deep")] == [
        text.count(word) for word in ("custom", "deep")
    ]
    assert edit.undo(chosen) == text


@pytest.mark.parametrize(
    "text",
    [
        *("memory: *shared\n", "memory: {\n  limit: 5}\n", '{"a": 1}', "memory:\n- a\n"),
        "memory:\n  limit: 5\nmemory:\n  provider: mem0\n",
        *(f"memory:\n  provider:{value}\n" for value in (" a/b", " a b", "\n    a", "\n  - a")),
        "memory: {provider: a/b}\n",
    ],
)
def test_yaml_that_cannot_be_changed_safely_is_refused(text):
    with pytest.raises(ValueError, match="plain mapping"):
        Selection(Path("config.yaml")).apply(text)


def test_connect_mentions_open_mem_in_opencode(inside, capsys):
    inside.write({".config/opencode/opencode.json": '{"plugin": ["open-mem"]}'})

    assert commands.run("connect", ["opencode", "--yes"]) == 0

    assert "also has open-mem" in capsys.readouterr().out
