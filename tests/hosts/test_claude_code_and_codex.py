import json

import pytest

from tests.hosts.drivers import ClaudeCode, Codex
from tests.hosts.model import SUMMARY, Call, Say
from tests.hosts.test_every_host import LESSON, QUESTION, of_kind

pytestmark = pytest.mark.full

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
    [whole] = account.call(slug, "memory.get_batch", ids=[memory["id"]])["memories"]
    assert events[0]["session"] in json.dumps([memory, whole])


@both
def test_rules_survive_compaction(driver, start, machine, account, slug):
    account.save(slug, "Never edit the vendored zlib_patch folder.", type="feedback")
    host = start(driver)

    script = [host.shell("echo one"), host.shell("echo two", fills_context=True), Say("Done.")]
    steps = host.ask("Tidy the build scripts.", script)

    assert SUMMARY in steps[-1]
    assert "zlib_patch" in steps[-1]
    events = machine.activity()
    assert "restore" in [block["moment"] for block in of_kind(events, "recall")]
    assert of_kind(events, "checkpoint")[0]["trigger"] == "compaction"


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


def test_codex_skips_hooks_that_are_not_approved_and_doctor_says_so(start, machine):
    host = start(Codex)
    host.trusts_hooks = False

    host.ask(QUESTION, [Say("No idea.")])

    assert machine.activity() == []
    assert "hooks untrusted" in machine.attempt("doctor").stdout
