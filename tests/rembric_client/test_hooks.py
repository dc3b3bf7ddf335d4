"""Hooks as whole processes: they never hurt the agent.

`Machine.hook` checks the exit status and standard error. A hook that outlived its deadline would
be ended by its watchdog and print nothing, so a notice proves that it gave up in time.
"""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_client import hosts, processes
from rembric_client.hosts.claude_code.setup import EVENTS
from tests.rembric_client.gateway import FAILURES
from tests.rembric_client.helpers import QUESTION, SECRET, Session, kinds
from tests.server import PATIENCE, wait_until

CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "call-1"}


def test_a_whole_session_reaches_the_server_by_itself(connected):
    session = Session(connected)

    session.hook("SessionStart", source="startup")
    session.hook("UserPromptSubmit", prompt=f"Use {SECRET}", prompt_id="turn-1")
    session.hook("PostToolUseFailure", **CALL, error="Exit code 2\nNo rule", prompt_id="turn-1")
    session.hook("SubagentStop", agent_id="a", agent_type="", last_assistant_message="Summary")
    session.hook("Stop", last_assistant_message="It fails é", prompt_id="turn-1")
    session.hook("SessionEnd", reason="other")

    wait_until(lambda: not connected.spooled())
    events = [event for event in connected.activity() if event["kind"] != "recall"]
    assert kinds(events) == ["session_start", "prompt", "tool", "reply", "session_end"]
    assert (events[2]["turn"], events[2]["branch"]) == ("turn-1", "main")
    assert (events[2]["data"]["exitCode"], events[2]["data"]["output"]) == (2, "No rule")
    assert connected.files_holding(SECRET) == []


def test_codex_learns_of_a_failure_from_its_transcript(tmp_path):
    item = {"type": "CommandExecution", "id": "call-1", "exit_code": 7, "output": "x" * 100_000}
    (transcript := tmp_path / "log").write_text(json.dumps({"payload": {"item": item}}) + "\n{")
    payload = {**CALL, "tool_response": "No rule", "transcript_path": str(transcript)}

    call = hosts.hook("codex").read_call(payload)

    assert (call.failed, call.exit_code) == (True, 7)


@pytest.mark.slow
@pytest.mark.parametrize("mode", FAILURES)
def test_a_failing_server_costs_a_notice_and_no_event(connected, gateway, mode):
    gateway.set(mode)

    reply = Session(connected).hook("UserPromptSubmit", prompt=QUESTION)

    assert list(reply) == ["systemMessage"]
    gateway.set("working")
    assert kinds(connected.activity()) == ["prompt"]


@pytest.mark.full
@pytest.mark.parametrize("mode", ["down", "hanging", "html", "refusing"])
@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_every_hook_survives_a_failing_server(connected, gateway, host, mode):
    gateway.set(mode)
    session = Session(connected, host)
    fields = {**CALL, "prompt": QUESTION, "error": "No rule", "last_assistant_message": "Done"}

    replies = [session.hook(event, **fields) for event in EVENTS]
    replies.append(session.hook("SessionStart", source="compact"))

    assert not any("hookSpecificOutput" in reply for reply in replies)
    gateway.set("working")
    expected = ["session_start", "prompt", "tool", "reply", "checkpoint", "session_end"]
    assert kinds(connected.activity()) == expected


@pytest.mark.parametrize("junk", ["", "[1]", "{", "\udcff\0", "[" * 100_000], ids=range(5))
def test_junk_on_standard_input_is_ignored(machine, junk):
    done = machine.attempt("hook", "claude-code", input=junk)

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("arguments", [[], ["emacs"], ["codex", "--what"]])
def test_a_wrong_command_line_never_blocks_the_agent(machine, arguments):
    assert machine.attempt("hook", *arguments, input="{}").returncode == 0


odd = st.sampled_from([None, True, 7, "", "x\0\ud83d", [], ["a", 1], {"command": 1, "path": []}])
names = ("prompt", "tool_name", "tool_input", "tool_response", "error", "source", "agent_id")


@given(
    st.sampled_from(["claude-code", "codex"]),
    st.sampled_from(list(EVENTS)),
    st.dictionaries(st.sampled_from([*names, "tool_use_id", "transcript_path", "turn_id"]), odd),
)
def test_fields_of_any_type_raise_nothing(inside, gateway, host, event, fields):
    gateway.set("down")

    reply = hosts.hook(host).handle(Session(inside, host).payload(event, **{**CALL, **fields}))

    assert set(reply or {}) <= {"systemMessage"}


@pytest.mark.full
def test_a_host_that_never_closes_standard_input_is_not_waited_for(machine):
    command = processes.client_command("hook", "codex")
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=machine.env) as hook:
        assert hook.wait(PATIENCE) == 0


def test_a_full_disk_is_told_and_harms_nothing(connected):
    full = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *processes.client_command()]
    session = Session(connected)

    reply = connected.hook(
        session.host, session.payload("UserPromptSubmit", prompt="Hi"), command=full
    )

    assert "Cannot write to" in reply["systemMessage"]
    assert list(connected.client_dir.glob("spool/*")) == []


def test_a_damaged_configuration_is_told(machine):
    machine.client_dir.mkdir()
    (machine.client_dir / "config.json").write_text("{")

    assert (
        "not valid JSON" in Session(machine).hook("UserPromptSubmit", prompt="Hi")["systemMessage"]
    )


def test_cursor_is_not_captured_through_the_hooks_of_claude_code(inside):
    payload = Session(inside).payload("UserPromptSubmit", prompt=QUESTION, cursor_version="3")

    assert hosts.hook("claude-code").handle(payload) is None
    assert inside.spooled() == []


@pytest.mark.parametrize("event", ["UserPromptSubmit", "PostToolUse"])
def test_a_hook_imports_nothing_slow(connected, event):
    timed = [sys.executable, "-X", "importtime", *processes.client_command()[1:]]
    payload = json.dumps(Session(connected).payload(event, **CALL, prompt=QUESTION))

    done = connected.attempt("hook", "claude-code", input=payload, command=timed)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    slow = {"argparse", "dataclasses", "hashlib", "http", "pathlib", "socket", "ssl", "typing"}
    assert "rembric_client.conversation" in imported
    assert imported.isdisjoint(slow)


def test_a_checkout_that_git_refuses_is_named_once_with_its_fix(connected):
    connected.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    connected.run("init", "--yes")
    session, read = Session(connected), {"tool_name": "Read", "tool_input": {"file_path": "a.py"}}

    notice = session.hook("UserPromptSubmit", prompt="One")["systemMessage"]
    session.hook("PostToolUse", **read)

    assert "Reads and edits are not captured" in notice
    assert session.hook("UserPromptSubmit", prompt="Two") == {}
    assert connected.activity("--kind", "tool") == []
    assert "git refuses" in connected.attempt("doctor").stdout
    connected.run(notice.split("`")[1], command=["sh", "-c"])
    session.hook("PostToolUse", **read)
    assert len(connected.activity("--kind", "tool")) == 1


def test_with_a_home_that_cannot_be_written_the_briefing_comes_once(
    inside, account, slug, tmp_path, monkeypatch
):
    account.save(slug, "Never edit the vendored zlib_patch folder.", type="feedback")
    inside.client_dir.touch()  # Unlike a permission, a file in its place stops root too.
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    session = Session(inside)

    first, second = session.next().prompt("Tidy up."), session.next().prompt("Go on.")

    assert "zlib_patch" in first.block
    assert first.notice
    assert (second.block, second.notice) == ("", "")
