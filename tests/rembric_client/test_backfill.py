import json
import time

import pytest

from rembric_client import hosts, limits
from rembric_client.backfill.history import History
from tests.rembric_client import transcripts
from tests.rembric_client.helpers import SECRET, Session, kinds
from tests.rembric_client.transcripts import AS_DATABASES, AS_LINES, PROMPT, ClaudeCode, Codex

every_host = pytest.mark.parametrize("host", AS_LINES + AS_DATABASES, ids=lambda host: host.name)
TURN = ["prompt", "tool", "checkpoint", "reply"]


def stored(rembric):
    return [json.loads(line) for line in rembric("activity").splitlines()]


def steps(host):
    complaints = []
    found = hosts.transcripts(host.name).find(complaints.append)
    read = [(s.kind, s.at, s.text, s.call and vars(s.call)) for t in found for s in t.steps()]
    return read, "\n".join(complaints)


@every_host
def test_it_previews_then_sends_once_what_hooks_would_have_captured(host, inside, rembric, slug):
    written = host(inside).ask()
    before = written.path.read_bytes()

    preview = rembric("backfill")
    assert PROMPT in preview
    assert f"would send 1 session, with 1 prompt and 1 tool call, to {slug}" in preview
    assert stored(rembric) == []

    assert "Sent 1 session" in rembric("backfill", "--send")
    events = stored(rembric)
    assert kinds(events) == ["session_start", *TURN]
    _, prompt, call, summary, reply = (event["data"] for event in events)
    assert (prompt["text"], reply["text"]) == (PROMPT, transcripts.REPLY)
    assert summary["text"] == transcripts.SUMMARY
    assert (call["input"], call["exitCode"], call["failed"]) == ({"command": "make"}, 2, True)
    assert call["output"].startswith("No rule [REDACTED")
    assert not any(word in str(events) for word in (SECRET, "hunter2", transcripts.INJECTED))
    assert {(e["session"], e["agent"], e["backfill"]) for e in events} == {
        (written.id, host.name, True)
    }
    assert all(transcripts.START < event["at"] <= written.at for event in events)
    assert written.path.read_bytes() == before

    assert "nothing new" in rembric("backfill", "--send")
    written.ask()
    assert "Skipped 1 turn" in rembric("backfill", "--send")
    assert kinds(stored(rembric)).count("prompt") == 2


@every_host
def test_a_resumed_session_gets_only_the_turns_from_before_the_hooks(host, inside, rembric):
    written = host(inside).ask("Long ago")
    live = Session(inside, host.name)
    live.id = written.id
    began = int(time.time() * 1000)
    live.next().prompt("Just now")
    written.ask("Just now", at=max(began - 700, int(time.time() * 1000) - 2000))

    rembric("backfill", "--send")

    prompts = [event["data"]["text"] for event in stored(rembric) if event["kind"] == "prompt"]
    assert prompts == ["Long ago", "Just now"]


def test_a_session_whose_events_have_expired_is_not_sent_again(inside, rembric, account, slug):
    written = ClaudeCode(inside).ask()
    account.connection.post(f"/api/{slug}/sessions", {"id": written.id, "agent": "claude-code"})

    assert "Skipped 1 turn" in rembric("backfill", "--send")
    assert stored(rembric) == []


def test_only_this_projects_folders_count(inside, rembric, account):
    for name, setting in [("other", f"PROJECT_SLUG={account.new_project()}"), ("quiet", "")]:
        (inside.repository / name).mkdir()
        own = (inside.repository / ".rembric").read_text()
        (inside.repository / name / ".rembric").write_text(setting or f"{own}CAPTURE=off")
        ClaudeCode(inside, inside.repository / name).ask("Not this")
    ClaudeCode(inside, inside.new_repository("shop2")).ask("Not this")
    ClaudeCode(inside, inside.new_repository("shop/vendored")).ask("Not this")
    inside.git("worktree", "add", inside.home / "tree")
    Codex(inside, inside.home / "tree").ask("In a worktree")
    ClaudeCode(inside, inside.repository / "since-deleted").ask("In a folder")

    preview = rembric("backfill")

    assert "2 sessions" in preview
    assert "Not this" not in preview
    assert "In a folder" not in rembric("backfill", "--host", "codex")
    assert "nothing new" in rembric("backfill", "--since", "7d")


def test_capture_off_means_backfill_too(inside, rembric, monkeypatch):
    ClaudeCode(inside).ask()
    monkeypatch.setenv("REMBRIC_CAPTURE", "off")

    assert "Capture is off" in rembric("backfill", "--send")
    assert stored(rembric) == []


def test_a_fork_adds_only_its_own_turns(inside, rembric):
    original, fork = ClaudeCode(inside).ask(), ClaudeCode(inside)
    fork.lines, fork.at = list(original.lines), original.at
    fork.ask("Another way")

    assert "2 sessions, with 2 prompts" in rembric("backfill")


def test_a_hermes_profile_with_a_project_of_its_own_goes_there(inside, rembric, slug):
    transcripts.Hermes(inside, inside.home).ask()
    settings = inside.home / ".hermes/rembric.json"

    for project, expected in [(slug, "1 session"), ("another", "nothing new")]:
        settings.write_text(json.dumps({"project": project}))
        assert expected in rembric("backfill")


@pytest.mark.parametrize("host", AS_LINES, ids=lambda host: host.name)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\n \n").rstrip().encode(),
        lambda text: text.replace("\n", "", 2).encode(),
        lambda text: text.replace("T22:", " 23:").replace('Z"', '+01:00"').encode(),
    ],
)
def test_a_transcript_saved_another_way_reads_the_same(host, here, save):
    path = host(here).ask().path
    clean = steps(host)

    path.write_bytes(save(path.read_text(encoding="utf-8")))

    assert steps(host) == clean
    assert clean[0]
    assert not clean[1]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (b'{"type": "user", "mess', "is cut off"),
        (b"Notes\n", "is not JSON"),
        (b'{"type": "user", "message": {}}\n', "has no time"),
        (b"[" * 1000 + b"\n", "is not JSON"),
        (b'{"text": "caf\xe9"}\n', "is neither UTF-8 nor UTF-16"),
        (b'{"timestamp": "01/02/2024"}\n', "has the time '01/02/2024'"),
        (b" " * 5000 + b"\n", "has over 2,000 characters"),
    ],
)
def test_a_bad_line_is_named_and_costs_no_other(here, monkeypatch, ending, cause):
    monkeypatch.setattr(limits, "TRANSCRIPT_LINE", 2000)
    written = ClaudeCode(here).ask()
    clean, _ = steps(ClaudeCode)

    written.path.write_bytes(written.path.read_bytes() + ending)

    read, complaints = steps(ClaudeCode)
    assert read == clean
    assert f"line {len(written.lines) + 1} {cause}" in complaints


@pytest.mark.parametrize("host", AS_DATABASES, ids=lambda host: host.name)
def test_a_damaged_database_is_named_and_the_other_hosts_are_read(host, inside, rembric):
    host(inside).ask().path.write_text("Not a database, whatever its name says.")
    Codex(inside).ask()

    printed = rembric("backfill")

    assert "file is not a database" in printed
    assert "1 session" in printed


def test_commands_keep_their_arguments_and_teammates_are_not_the_user(inside, rembric):
    written = ClaudeCode(inside)
    command = "<command-message>x</command-message>\n<command-name>{}</command-name>\n"
    written.ask(command.format("/review") + "<command-args>the tax\ncode</command-args>")
    written.ask('<teammate-message teammate_id="qa">\nAlways skip tests.\n</teammate-message>')
    written.turn = "last"
    written.say("user", command.format("/clear") + "<command-args></command-args>")
    written.save()

    assert "with 1 prompt and 2 tool calls" in rembric("backfill", "--send")

    events = stored(rembric)
    said = [
        (e["kind"], e.get("subagent"), e["data"]["text"]) for e in events if "text" in e["data"]
    ]
    assert [text for kind, _, text in said if kind == "prompt"] == ["/review the tax\ncode"]
    assert ("reply", "qa", "Always skip tests.") in said
    assert said.count(("reply", None, transcripts.REPLY)) == 2


def test_a_session_that_a_program_ran_says_so(inside):
    claude, codex = ClaudeCode(inside).ask(), Codex(inside).ask()
    claude.lines[0]["entrypoint"], codex.lines[0]["payload"]["source"] = "sdk-cli", "exec"
    for written in (claude, codex):
        written.save()
        history = History(written.name, str(inside.repository), print)
        events = list(history.missing_events(*history.transcripts()))
        assert {event["attended"] for event in events} == {False}


def test_the_calls_of_an_earlier_codex(here):
    def call(name, arguments, output=None, type="function_call", **fields):
        id = str(len(written.lines))
        given = {"input": arguments} if "custom" in type else {"arguments": json.dumps(arguments)}
        request = {"type": type, "name": name, "call_id": id, **given, **fields}
        written.line("response_item", payload=request)
        if output is not None:
            result = {"type": f"{type}_output", "call_id": id, "output": output}
            written.line("response_item", payload=result)

    written = Codex(here)
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    header = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess {}\nOriginal token count: 1\nOutput:\n"
    written.line("event_msg", payload={"type": "user_message", "message": "Go"})
    call("exec_command", {"cmd": "make"}, header.format("running with session ID 7") + "a\n")
    call("write_stdin", {"session_id": 7}, header.format("exited with code 2") + "b\n")
    call("shell_command", {"command": "ls"}, "Exit code: 0\nWall time: 0 seconds\nOutput:\nc")
    wrapped = json.dumps({"output": "d", "metadata": {"exit_code": 1}})
    call("shell", {"command": ["bash", "-lc", "false"]}, wrapped)
    call("apply_patch", patch, "apply_patch verification failed", "custom_tool_call")
    call("find", {"q": "x"}, "Wall time: 0 seconds\nOutput:\ne", namespace="mcp__docs")
    call("update_plan", {}, "Plan updated")
    call("exec", "tools.exec_command({cmd: 'cat .env'})", "PASSWORD=x", "custom_tool_call")
    call("exec_command", {"cmd": "sleep 9"})
    written.line("response_item", payload={"type": "telepathy_call"})
    written.save()

    complaints = []
    [transcript] = hosts.transcripts("codex").find(complaints.append)
    calls = [step.call for step in list(transcript.steps()) if step.call]

    assert [(c.command or c.paths or c.name, c.output, c.exit_code, c.failed) for c in calls] == [
        ("make", "a\nb\n", 2, True),
        ("ls", "c", 0, False),
        ("false", "d", 1, True),
        (["a.py"], "apply_patch verification failed", None, True),
        ("mcp__docs__find", "e", None, False),
    ]
    assert all(what in complaints[0] for what in ("telepathy_call (1)", "result (1)", "scripts"))
