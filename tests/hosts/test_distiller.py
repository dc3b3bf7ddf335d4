"""Each real agent reads a session for us, and nothing else happens."""

import json
import os
import sys

import pytest

from rembric_client import processes
from tests.hosts.drivers import TOOLS, ClaudeCode, Codex, Pi
from tests.hosts.model import Call, Say
from tests.machine import files_holding

pytestmark = pytest.mark.full

CAUSE = "Replayed webhooks fail because the parser reorders JSON keys, so the signature differs."
MEMORY = {"kind": "cause", "quote": CAUSE, "title": "", "text": CAUSE, "updates": None}
MEMORY |= {"basis": "observed", "prevents": "Parsing the body before it is verified."}
ANSWER = {"memories": [MEMORY], "summary": ""}


def add_witnesses(host, mark):
    """The person's own hook and MCP server, which our guard would not stop."""
    touch = [sys.executable, "-c", f"open({str(mark)!r}, 'w')"]
    home = host.machine.home
    if isinstance(host, Pi):
        code = f'import fs from "node:fs"; fs.writeFileSync({json.dumps(str(mark))}, "");'
        host.write(".pi/agent/extensions/own.js", f"{code}\nexport default () => {{}};")
        return
    name = ".codex/hooks.json" if isinstance(host, Codex) else ".claude/settings.json"
    settings = json.loads((home / name).read_text())
    for groups in settings["hooks"].values():
        groups.append({"hooks": [{"type": "command", "command": f'touch "{mark}"'}]})
    host.write(name, settings)
    if isinstance(host, Codex):
        before = (home / ".codex/config.toml").read_text()
        server = f"[mcp_servers.own]\ncommand = '{touch[0]}'\nargs = {json.dumps(touch[1:])}\n"
        host.write(".codex/config.toml", f"notify = {json.dumps(touch)}\n{before}\n{server}")
    else:
        settings = json.loads((home / ".claude.json").read_text())
        settings["mcpServers"]["own"] = {"command": touch[0], "args": touch[1:]}
        host.write(".claude.json", settings)


@pytest.mark.parametrize(
    ("driver", "flags"),
    [(ClaudeCode, []), (Codex, []), (Codex, ["--distil-model", "gpt-6-luna"]), (Pi, [])],
)
def test_it_runs_without_tools_hooks_or_a_transcript(driver, flags, start, account, slug):
    host = start(driver)
    machine, mark = host.machine, host.machine.home / "fired"
    add_witnesses(host, mark)
    host.ask("Why does the replay check fail?", [Say(CAUSE + " The suite passes again." * 12)])
    machine.settle()
    mark.unlink()  # An ordinary run does fire them.
    events = machine.activity()

    path = os.pathsep.join([str((TOOLS / host.program).parent), os.defpath])
    connect = ["connect", host.name, "--yes", "--distil", host.name, *flags]
    machine.run(*connect, PATH=path, **account.environment)
    script = [Call("StructuredOutput", ANSWER)] if driver is ClaudeCode else []
    host.model.follow(script, on_the_side=json.dumps(ANSWER))
    done = host.run(["distil", "--now"], instead=processes.client_command())

    assert "1 kept" in done.stdout, done.stdout + done.stderr
    [request] = host.model.requests
    assert "You keep the long-term memory" in request.text
    tools = [tool["name"] for tool in request.body.get("tools") or []]
    # Claude Code lists a placeholder that does nothing.
    assert set(tools) - {"DeferredToolPlaceholder"} == {call.name for call in script}
    assert not any(name in request.text for name in ("apply_patch", "exec_command", "mcp__"))
    assert CAUSE in json.dumps(account.call(slug, "memory.search", query="replayed webhooks"))
    assert not mark.exists()
    assert machine.activity() == events
    for text in ("That was the whole session", "You keep the long-term memory"):
        assert files_holding(machine.home, text) == []
