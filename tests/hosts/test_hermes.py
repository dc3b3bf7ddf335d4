"""The provider inside the real Hermes: its commands, and its loader with no model in the way."""

import json

import pytest

from tests.hosts.drivers import TOOLS, Hermes
from tests.hosts.test_every_host import LESSON, QUESTION, of_kind

pytestmark = pytest.mark.full

PRELUDE = f"""
import json, sys
from plugins.memory import load_memory_provider
QUESTION = {QUESTION!r}

def start(session, **context):
    provider = load_memory_provider("rembric")
    provider.initialize(session, **context)
    return provider

def ran(command):
    function = {{"name": "terminal", "arguments": json.dumps({{"command": command}})}}
    return [
        {{"role": "assistant", "tool_calls": [{{"id": command, "function": function}}]}},
        {{"role": "tool", "tool_call_id": command, "content": '{{"output": "", "exit_code": 0}}'}},
    ]

def said(text):
    return [{{"role": "user", "content": text}}]
"""


@pytest.fixture
def hermes(start):
    return start(Hermes)


def in_hermes(hermes, script, **options):
    """Runs the script on Hermes's Python, and returns what it printed as JSON."""
    patient = {"recall_timeout": 3, "health_timeout": 3}
    if not (path := hermes.machine.home / ".hermes/rembric.json").exists():
        path.write_text(json.dumps(patient))
    python = TOOLS / "hermes/env/bin/python"
    done = hermes.run([], through=[python, "-c", PRELUDE + script], **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")


def test_setup_gives_a_profile_its_own_project_only_after_a_health_check(
    hermes, machine, account, slug
):
    (machine.repository / ".rembric").unlink()
    hermes.write(".hermes/profiles/work/config.yaml", "memory:\n  provider: ''\n")
    hermes.write(".hermes/rembric.json", {"project": slug, "recall_timeout": 3})
    hermes.write(".hermes/profiles/work/rembric.json", before := '{"recall_timeout": 3}')
    machine.connect("hermes", account)
    home, own = machine.home / ".hermes/profiles/work", account.new_project()
    account.save(own, LESSON)

    def set_up(**options):
        typing = ["sh", "-c", f'echo {own} | "$0" "$@"']
        arguments = ["--profile", "work", "memory", "setup", "rembric"]
        return hermes.run(arguments, through=typing, **options)

    assert "Nothing was changed" in set_up(server_is_up=False).stderr
    assert (home / "rembric.json").read_text() == before
    assert "rembric" not in (home / "config.yaml").read_text()

    assert set_up().returncode == 0
    status = hermes.run(["--profile", "work", "memory", "status"]).stdout
    assert all(part in status for part in ("available ✓", own, "is healthy"))
    homes = [str(home), str(machine.home / ".hermes")]
    blocks = in_hermes(
        hermes,
        f"print(json.dumps([start(f'session-{{n}}-{own}', hermes_home=home).prefetch(QUESTION)"
        f" for n, home in enumerate({homes!r})]))",
    )
    assert ["replay_store" in block for block in blocks] == [True, False]


def test_cron_flush_and_subagents_recall_but_never_write(hermes, machine, account, slug):
    account.save(slug, LESSON)

    results = in_hermes(
        hermes,
        """
results = []
for context in ("cron", "flush", "subagent"):
    provider = start(f"session-of-{context}", agent_context=context)
    block = provider.prefetch(QUESTION)
    provider.sync_turn(QUESTION, "Done.", messages=said(QUESTION) + ran("ls"))
    save = {"type": "user", "title": "Tabs", "content": "Prefers tabs."}
    results.append([block, provider.handle_tool_call("rembric_memory_save", save)])
    provider.shutdown()
print(json.dumps(results))
""",
    )

    assert all("replay_store" in block and "error" in saved for block, saved in results)
    assert machine.activity() == []
    assert account.call(slug, "memory.search")["count"] == 1


def test_an_outage_an_interruption_and_a_bare_exit_lose_nothing(hermes, machine, slug):
    notices = in_hermes(
        hermes,
        f"""
notices = []
provider = start("first-{slug}", status_callback=notices.append)
messages = said("Long ago") + ran("old") + said("Stop me") + ran("one")
provider.prefetch("Stop me")
provider.prefetch("Go on")
messages += said("Go on") + ran("two") + said("A nudge from Hermes") + ran("three")
provider.sync_turn("Go on", "Done.", messages=messages)
provider.on_session_end(messages)
provider.on_session_switch("second-{slug}", reset=True)
provider.sync_turn("[image] What is this?", "A cat.")
print(json.dumps(notices))
""",
        server_is_up=False,
    )

    assert "your work is kept" in notices[0]
    events = machine.activity()
    prompts = {e["turn"]: e["data"]["text"] for e in events if e["kind"] == "prompt"}
    calls = [(prompts[e["turn"]], e["data"]["input"]) for e in events if e["kind"] == "tool"]
    expected = [("Stop me", "one"), ("Go on", "two"), ("Go on", "three")]
    assert calls == [(prompt, {"command": command}) for prompt, command in expected]
    assert [reply["text"] for reply in of_kind(events, "reply")] == ["Done.", "A cat."]
    assert (len(prompts), len(of_kind(events, "session_end"))) == (3, 2)


def test_an_exit_does_not_wait_for_ever_on_a_stuck_write(hermes):
    hermes.write(".hermes/rembric.json", {"shutdown_timeout": 0.1})

    left = in_hermes(
        hermes,
        """
import threading
provider = start("session-that-is-stuck")
provider.writer.add(threading.Event().wait)
provider.shutdown()
print(provider.writer.wait(0))
""",
    )

    assert left == 2
