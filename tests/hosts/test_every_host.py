"""What each real host must do, against the scripted model."""

import json

import pytest

from rembric_client.hosts import WITH_TRANSCRIPTS
from tests.hosts.drivers import DRIVERS, Copilot, Gemini
from tests.hosts.model import SUMMARY, Say
from tests.machine import files_holding

pytestmark = pytest.mark.full

LESSON = "Webhook signatures verify only against the raw request bytes, kept in replay_store."
QUESTION = "Why do webhook signatures fail to verify against the request bytes?"
SECRET = "ghp_" + "k3Jq9XvB7mZt2LpW5nRc8YdH4sGf6AeU1oTi"


def of_kind(events, kind):
    return [event["data"] for event in events if event["kind"] == kind]


def test_a_turn_is_given_its_memories_and_is_captured(host, machine, account, slug, server):
    account.save(slug, LESSON)

    save = host.memory_tool("memory.save", type="project", title="Port", content="It is 8080.")
    commands = [host.shell(f"echo {SECRET}"), host.shell("echo broken; exit 3")]
    script = [*commands, *save, Say("Fixed it.")]
    steps = host.ask(f"{QUESTION} My token is {SECRET}", script)

    assert "replay_store" in steps[0]
    events = machine.activity()
    assert {event["agent"] for event in events} == {host.name}
    [session] = {event["session"] for event in events}
    [row] = account.call(slug, "memory.session_get_batch", ids=[session])["sessions"]
    assert (row["agent"], row["status"]) == (host.name, "ended")
    assert json.loads((machine.client_dir / f"sessions/{session}.json").read_text())["unattended"]
    [filed] = account.call(slug, "mem-history", sessionId=session)["data"]["items"]
    assert "Port" in [memory["title"] for memory in filed["observations"]]
    assert "rembric-remember" in steps[0]
    [prompt] = of_kind(events, "prompt")
    assert QUESTION in prompt["text"]
    assert "replay_store" not in prompt["text"]
    passed, failed = of_kind(events, "tool")
    assert (passed["failed"], failed["failed"], failed["exitCode"]) == (False, True, 3)
    assert "broken" in failed["output"]
    assert of_kind(events, "reply") == [{"text": "Fixed it."}]
    assert "replay_store" in of_kind(events, "recall")[0]["block"]
    assert SECRET not in str(events)
    assert machine.files_holding(SECRET) + files_holding(server.home, SECRET) == []
    if host.name in WITH_TRANSCRIPTS:
        assert "Skipped 1 turn" in machine.run("backfill")


def test_a_dead_server_costs_no_turn_and_no_event(host, machine):
    host.ask(QUESTION, [host.shell("echo offline"), Say("Done.")], server_is_up=False)

    assert machine.spooled()
    events = machine.activity()
    assert [len(of_kind(events, kind)) for kind in ("prompt", "tool", "reply")] == [1, 1, 1]


# Gemini CLI gives no sign of an automatic compaction.
@pytest.mark.parametrize("driver", [d for d in DRIVERS if d is not Gemini], ids=lambda d: d.name)
def test_rules_survive_compaction(driver, start, machine, account, slug):
    account.save(slug, "Never edit the vendored zlib_patch folder.", type="feedback")
    host = start(driver)

    script = [host.shell("echo one"), host.shell("echo two", fills_context=True), Say("Done.")]
    if driver is Copilot:  # It compacts while the turn goes on.
        script.insert(-1, host.shell("sleep 3"))
    steps = host.ask("Tidy the build scripts.", script)

    assert SUMMARY in steps[-1]
    assert "zlib_patch" in steps[-1]
    events = machine.activity()
    assert "restore" in [block["moment"] for block in of_kind(events, "recall")]
    assert of_kind(events, "checkpoint")[0]["trigger"] == "compaction"
