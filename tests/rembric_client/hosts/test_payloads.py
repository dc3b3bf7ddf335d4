"""Hooks on payloads of our own making. Cursor and VS Code cannot be run, so have only these."""

import json
import sys
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rembric_client import hosts, processes
from tests.rembric_client.helpers import LESSON, QUESTION, Session, kinds

RULE = "Never edit the vendored zlib_patch folder."


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """The machine that runs the tests may be busy."""
    defaults = hosts.hook("cursor").Conversation.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "seconds", 60)


@pytest.fixture
def cursor(inside, monkeypatch):
    monkeypatch.chdir(inside.home)
    common = {
        "conversation_id": str(uuid.uuid4()),
        "generation_id": "generation-1",
        "cursor_version": "3.20.1",
        "workspace_roots": [str(inside.repository)],
    }

    def fire(event, **fields):
        payload = {**common, "hook_event_name": event, **fields}
        return hosts.hook("cursor").handle(payload) or {}

    return fire


def test_a_cursor_turn(cursor, inside, account, slug):
    account.save(slug, LESSON)
    account.save(slug, RULE, type="feedback")
    shell = {"tool_name": "Shell", "tool_input": {"command": "make"}, "duration": 12.5}

    started = cursor("sessionStart", composer_mode="agent")
    prompted = cursor("beforeSubmitPrompt", prompt=QUESTION, attachments=[])
    cursor("postToolUse", **shell, tool_output=json.dumps({"exitCode": 2, "stdout": "No rule"}))
    cursor("postToolUseFailure", **shell, error_message="Timed out", failure_type="timeout")
    cursor("postToolUse", tool_name="MCP:memory_save", tool_input={}, tool_output="{}")
    cursor("afterAgentResponse", text="Done.")
    cursor("sessionEnd", reason="user_close")

    assert "zlib_patch" in started["additional_context"]
    assert prompted["continue"] is True
    assert "replay_store" in prompted["additional_context"]
    events = [event for event in inside.activity() if event["kind"] != "recall"]
    assert kinds(events) == ["session_start", "prompt", "tool", "tool", "reply", "session_end"]
    assert {event["agent"] for event in events} == {"cursor"}
    calls = [(e["data"]["failed"], e["data"]["output"]) for e in events[2:4]]
    assert calls == [(True, "No rule"), (True, "Timed out")]


def test_cursor_is_restored_once_by_the_first_hook_after_a_compaction(cursor, account, slug):
    account.save(slug, RULE, type="feedback")
    call = {"tool_name": "Shell", "tool_input": {"command": "ls"}, "tool_output": "a"}
    cursor("beforeSubmitPrompt", prompt="Tidy up.")

    assert cursor("preCompact", trigger="auto") == {}

    assert "zlib_patch" in cursor("postToolUse", **call)["additional_context"]
    assert cursor("postToolUse", **call) == {}


def test_cursor_is_given_the_known_fix_when_a_tool_fails(cursor, account, slug):
    error = "ModuleNotFoundError: No module named 'replay_store'"
    account.save(slug, f"`make` fails with {error}. Run pip install -e . first.", type="procedural")
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "error_message": error}

    assert "pip install" in cursor("postToolUseFailure", **call)["additional_context"]


def test_cursors_root_on_windows_loses_its_first_slash(cursor, inside):
    (inside.home / "c:").mkdir()
    inside.repository = inside.repository.rename(inside.home / "c:/shop")

    cursor("beforeSubmitPrompt", prompt="Tidy up.", workspace_roots=["/c:/shop"])

    assert "prompt" in kinds(inside.activity())


def test_cursors_model_is_asked_once_to_say_that_memory_is_down(cursor, gateway):
    gateway.set("down")

    assert "No recall" in cursor("beforeSubmitPrompt", prompt="One")["additional_context"]
    assert cursor("beforeSubmitPrompt", prompt="Two") == {"continue": True}


def test_cursor_is_not_captured_again_through_claude_codes_hooks(inside):
    payload = Session(inside).payload("UserPromptSubmit", prompt="Hi", cursor_version="3.20.1")

    assert hosts.hook("claude-code").handle(payload) is None
    assert inside.spooled() == []


def test_a_vscode_turn(inside, account, slug):
    account.save(slug, LESSON)
    session, transcript = Session(inside), inside.home / "transcript.jsonl"
    transcript.write_text(json.dumps({"type": "assistant.message", "data": {"content": "Done."}}))
    common = {"sessionId": session.id, "cwd": str(inside.repository), "timestamp": "2026-02-09"}

    def fire(event, **fields):
        return hosts.hook("vscode").handle({**common, "hookEventName": event, **fields})

    def use(tool, response="", **arguments):
        fire("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=response)

    fire("SessionStart", source="new")
    prompted = fire("UserPromptSubmit", prompt=QUESTION)
    use("run_in_terminal", "No rule\n\nCommand exited with code 2", command="make")
    use("editFiles", "File edited successfully", files=["src/main.ts"])
    use("multi_replace_string_in_file", replacements=[{"filePath": ".env", "newString": "A=1"}])
    use("mcp_rembric_memory_save")
    fire("Stop", transcript_path=str(transcript))

    assert list(prompted) == ["hookSpecificOutput"]
    assert "replay_store" in prompted["hookSpecificOutput"]["additionalContext"]
    events = [event for event in inside.activity() if event["kind"] != "recall"]
    assert kinds(events) == ["session_start", "prompt", "tool", "tool", "reply"]
    command, edit, reply = (event["data"] for event in events[2:])
    assert (command["exitCode"], command["output"]) == (2, "No rule")
    assert (edit["files"], reply["text"]) == (["src/main.ts"], "Done.")


@pytest.mark.parametrize(
    ("variables", "agent"), [({}, "vscode"), ({"COPILOT_CLI": "1"}, "copilot")]
)
def test_of_the_hooks_that_copilot_and_vscode_run_one_captures(
    inside, monkeypatch, variables, agent
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    payload = Session(inside).payload("UserPromptSubmit", prompt="Hi", timestamp="2026-02-09")

    for name in ("claude-code", "copilot", "vscode"):
        hosts.hook(name).handle(payload)

    assert [event["agent"] for event in inside.activity("--kind", "prompt")] == [agent]


def test_gemini_keeps_only_the_users_words_and_restores_after_compress(inside, account, slug):
    account.save(slug, RULE, type="feedback")
    account.save(slug, "src/billing.py rounds with bankers_rounding, on purpose.")
    session = Session(inside)

    def fire(event, **fields):
        return json.dumps(hosts.hook("gemini").handle(session.payload(event, **fields)))

    fire("BeforeAgent", prompt="<hook_context>Another hook's</hook_context>\n\nTidy up.")
    read = {"tool_name": "read_file", "tool_input": {"file_path": "src/billing.py"}}
    assert "bankers_rounding" in fire("AfterTool", **read)
    fire("PreCompress", trigger="auto")
    assert "zlib_patch" not in fire("BeforeAgent", prompt="Go on.")
    fire("PreCompress", trigger="manual")
    assert "zlib_patch" in fire("BeforeAgent", prompt="Go on.")

    prompts = [event["data"]["text"] for event in inside.activity() if event["kind"] == "prompt"]
    assert prompts == ["Tidy up.", "Go on.", "Go on."]


@pytest.fixture
def hermes(inside):
    session = Session(inside)

    def fire(event, settings, **fields):
        payload = session.payload(event, settings=settings, **fields)
        return json.dumps(hosts.hook("hermes").handle(payload))

    return fire


def test_a_failed_health_check_pauses_hermess_recall_and_not_its_writes(hermes, inside, gateway):
    settings = {"health_timeout": 0.2, "health_retry_seconds": 3600}
    gateway.set("hanging")
    assert "No recall for now" in hermes("SessionStart", settings)
    gateway.set("working")

    hermes("UserPromptSubmit", settings, prompt=QUESTION)
    assert gateway.bodies("recall") == []
    assert kinds(inside.activity()) == ["session_start", "prompt"]

    hermes("UserPromptSubmit", {"health_retry_seconds": 1}, prompt=QUESTION)
    assert len(gateway.bodies("recall")) == 1


def test_hermess_recall_limit(hermes, account, slug):
    for number in range(3):
        account.save(slug, f"{LESSON} Case {number}.")

    blocks = [
        hermes("UserPromptSubmit", settings, prompt=LESSON, session_id=str(uuid.uuid4()))
        for settings in ({}, {"recall_limit": 2})
    ]

    assert [block.count("replay_store") for block in blocks] == [3, 2]


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["error", "output", "metadata", "llmContent"]), inner)
    ),
    max_leaves=4,
)
FIELDS = [
    "tool_input",
    "tool_response",
    "tool_output",
    "duration",
    "args",
    "result",
    "error",
    "input",
    "exitCode",
    "arguments",
]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.sampled_from(["Shell", "bash", "terminal", "run_shell_command", "MCP:x"]),
    st.fixed_dictionaries(dict.fromkeys(FIELDS, anything)),
)
def test_any_value_in_a_tool_call_is_read(tool, fields):
    names = dict.fromkeys(("tool_name", "tool", "toolName", "name"), tool)
    for host in hosts.NAMES:
        assert isinstance(hosts.hook(host).read_call({**names, **fields}).output, str)


def test_no_hosts_hook_imports_anything_slow():
    folder = processes.client_command()[-1]
    script = (
        f"import sys; sys.path.append({folder!r}); from rembric_client import hosts; "
        "[hosts.hook(name) for name in hosts.NAMES]; print(*sys.modules)"
    )

    status, output = processes.output_of([sys.executable, "-I", "-S", "-c", script], 60)

    assert status == 0
    assert {"dataclasses", "pathlib", "subprocess", "typing"}.isdisjoint(output.decode().split())
