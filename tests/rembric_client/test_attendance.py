import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = str(Path(__file__).parents[2])
ASK = (
    f"import json, sys; sys.path.append({ROOT!r}); from rembric_client import attendance; "
    "print(attendance.is_attended(sys.argv[1], json.loads(sys.argv[2])))"
)


def is_attended(folder, host, arguments=(), env=(), payload=()):
    """Asks in a process that a program named for the host has started."""
    hook = [sys.executable, "-I", "-S", "-c", ASK, host, json.dumps(dict(payload))]
    program = folder / host
    program.write_text(f"import subprocess; subprocess.run({hook!r})")
    command = [sys.executable, "-I", "-S", program, *arguments]
    return {b"True": True, b"False": False}[subprocess.check_output(command, env=dict(env)).strip()]


@pytest.mark.parametrize(
    ("host", "arguments", "env", "attended"),
    [
        ("claude-code", [], {"CLAUDE_CODE_SESSION_ATTENDED": "1", "CI": "false"}, True),
        ("claude-code", [], {"CLAUDE_CODE_SESSION_ATTENDED": "0"}, False),
        ("codex", ["please exec the tests"], {}, True),
        ("codex", ["--model", "m", "exec", "Never modify any files."], {}, False),
        ("gemini", ["--prompt=Go."], {}, False),
        ("pi", [], {"CI": "true"}, False),
        ("opencode", ["run"], {"CI": "1", "REMBRIC_ATTENDED": "on"}, True),
    ],
)
def test_headless_runs_and_ci_are_unattended(host, arguments, env, attended, tmp_path):
    assert is_attended(tmp_path, host, arguments, env) == attended


def test_codex_says_in_its_transcript_that_it_is_headless(tmp_path):
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text(json.dumps({"type": "session_meta", "payload": {"source": "exec"}}))
    assert not is_attended(tmp_path, "codex", payload={"transcript_path": str(transcript)})
