import json
import sys

import pytest

from tests.hosts import screen
from tests.hosts.drivers import ClaudeCode, Codex
from tests.hosts.model import Call, Say
from tests.hosts.test_every_host import LESSON, QUESTION, of_kind

pytestmark = pytest.mark.full

# Asks Codex for its hooks, as its own review screen does.
LIST_HOOKS = """
import json, os, subprocess, sys
codex = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
for message in (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
    {"method": "initialized"},
    {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
):
    print(json.dumps(message), file=codex.stdin, flush=True)
print(next(line for line in codex.stdout if json.loads(line).get("id") == 2))
"""

both = pytest.mark.parametrize("driver", [ClaudeCode, Codex], ids=lambda driver: driver.name)


@pytest.mark.parametrize(("first", "second"), [(ClaudeCode, Codex), (Codex, ClaudeCode)])
def test_a_memory_saved_in_one_reaches_the_model_in_the_other(
    first, second, start, machine, account, slug
):
    writer, reader = start(first), start(second)

    save = writer.memory_tool("memory.save", type="project", title="Webhooks", content=LESSON)
    writer.ask("Note down what we found.", [*save, Say("Saved.")])
    steps = reader.ask(QUESTION, [Say("The raw bytes.")])

    assert "replay_store" in steps[0]
    assert "rembric-remember" in steps[0]
    events = machine.activity()
    assert of_kind(events, "tool") == []
    [memory] = account.call(slug, "memory.search", query="replay_store")["memories"]
    assert account.sessions_of(slug, memory["id"]) == [events[0]["session"]]


@both
def test_a_session_ends_and_resumes_as_one_row(driver, start, machine, account, slug):
    host = start(driver)

    host.ask("Look at the parser.", [Say("It is fine.")])
    host.ask("Now look at the lexer.", [Say("Also fine.")], resume=True)

    events = machine.activity()
    assert [start["source"] for start in of_kind(events, "session_start")] == ["startup", "resume"]
    assert len(of_kind(events, "session_end")) == 2
    assert account.call(slug, "memory.stats")["sessionsByStatus"] == {
        "active": 0,
        "ended": 1,
        "abandoned": 0,
    }


def test_claude_code_briefs_subagents_and_recalls_by_file(start, machine, account, slug):
    account.save(slug, "Never edit the vendored zlib_patch folder.", type="feedback")
    account.save(slug, "src/billing.py rounds with bankers_rounding, on purpose.")
    (machine.repository / "src").mkdir()
    (path := machine.repository / "src/billing.py").write_text("TOTAL = 1\n")
    host = start(ClaudeCode)

    task = {"description": "Look", "prompt": "Look around.", "run_in_background": False}
    read = Call("Read", {"file_path": str(path)})
    steps = host.ask("Tidy up.", [Call("Agent", task), read, Say("Nothing odd."), Say("Done.")])

    assert "rembric-recall" in steps[0]
    assert "rembric:" in host.output
    assert "zlib_patch" in steps[1]
    assert "bankers_rounding" not in steps[1]
    assert "bankers_rounding" in steps[2]
    reports = [e for e in machine.activity() if e["kind"] == "reply" and e.get("subagent")]
    assert [report["data"]["text"] for report in reports] == ["Nothing odd."]


def test_codex_runs_hooks_once_approved_and_doctor_agrees(start, machine, account):
    host = start(Codex)
    host.trusts_hooks = False

    host.ask(QUESTION, [Say("No idea.")])

    assert machine.activity() == []
    assert "hooks untrusted" in machine.attempt("doctor").stdout

    listed = host.run(["app-server"], through=[sys.executable, "-I", "-c", LIST_HOOKS])
    with open(machine.home / ".codex/config.toml", "a", encoding="utf-8") as settings:
        for hook in json.loads(listed.stdout)["result"]["data"][0]["hooks"]:
            key, digest = json.dumps(hook["key"], ensure_ascii=False), hook["currentHash"]
            settings.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{digest}"\n')
    machine.connect("codex", account)
    host.ask(QUESTION, [Say("Still no idea.")])

    assert len(of_kind(machine.activity(), "prompt")) == 1
    machine.run("doctor")


def test_claude_code_shows_the_status_line_below_the_users_own(start, machine, account, slug):
    host = start(ClaudeCode, connects=False)
    trusted = {str(machine.repository): {"hasTrustDialogAccepted": True}}
    answered = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["scripted"]}}
    host.write(".claude.json", {**answered, "projects": trusted})
    host.write(".claude/settings.json", {"statusLine": {"type": "command", "command": "echo mine"}})
    machine.connect("claude-code", account, "--status-line")
    host.model.follow([Say("Done.")])

    done = host.run(["Hi"], through=[sys.executable, "-I", screen.__file__, slug, "", "--"])

    assert done.returncode == 0, done.stdout + done.stderr
    assert "mine" in done.stdout
    assert f"rembric:{slug}" in done.stdout.replace(" ", "")
