"""Whether a person is typing a conversation's prompts. If a program is, they teach no rules."""

from __future__ import annotations

import os
import sys

from rembric_client import files, processes
from rembric_client.payloads import Json, as_object, as_text, parse_object

# Nearly every CI service sets the first. Azure Pipelines, Jenkins and TeamCity have their own.
_CI_VARIABLES = ("CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION")
_NO = ("0", "false", "no", "off")

# For hosts that tell a hook nothing: the program, and the arguments that run it without a person.
_HEADLESS = {
    "codex": ("codex", {"exec", "e", "review"}),
    "copilot": ("copilot", {"-p", "--prompt"}),
    "cursor": ("cursor-agent", {"-p", "--print"}),
    "gemini": ("gemini", {"-p", "--prompt"}),
    "hermes": ("hermes", {"-q", "--query", "-z", "--oneshot"}),
    "opencode": ("opencode", {"run"}),
}
_MOST_ANCESTORS = 4  # A host starts a hook through a shell or two.
_FIRST_RECORD_BYTES = 256 * 1024


def is_attended(host: str, payload: Json) -> bool:
    """`payload` is the host's event, if there is one."""
    if chosen := _variable("REMBRIC_ATTENDED"):
        return chosen not in _NO
    if payload.get("attended") is False:
        return False
    if any(_variable(name) not in ("", *_NO) for name in _CI_VARIABLES):
        return False
    if host == "claude-code":
        if said := _variable("CLAUDE_CODE_SESSION_ATTENDED"):
            return said not in _NO
        return _variable("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli"
    if host == "codex" and _was_begun_by_exec(as_text(payload.get("transcript_path"))):
        return False
    if host not in _HEADLESS:
        return True
    program, headless = _HEADLESS[host]
    return headless.isdisjoint(word.partition("=")[0] for word in _arguments_of(program))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _was_begun_by_exec(transcript: str) -> bool:
    if not os.path.isfile(transcript):
        return False
    try:
        with open(transcript, "rb") as file:
            first = parse_object(file.readline(_FIRST_RECORD_BYTES))
    except OSError:
        return False
    return as_object(first.get("payload")).get("source") == "exec"


def _arguments_of(program: str) -> list[str]:
    """Those of the nearest ancestor that is this program, or an interpreter running it."""
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        pid, words = _process(pid)
        named = [word for word in words if not word.startswith("-")][:2]
        is_shell = bool({"-c", "-lc"} & set(words[1:4])) and words[0].endswith("sh")
        if not is_shell and any(program in os.path.basename(word) for word in named):
            return words[1:]
        if not pid:
            break
    return []


def _process(pid: int) -> tuple[int, list[str]]:
    """Its parent and its command line; 0 and none where the system does not tell."""
    if sys.platform == "linux":
        parent = files.read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1:2]
        words = files.read(f"/proc/{pid}/cmdline").split(b"\0")
    elif sys.platform == "darwin":
        fields = processes.output_of(["ps", "-o", "ppid=,args=", "-p", str(pid)], 0.5)[1].split()
        parent, words = fields[:1], fields[1:]
    else:
        parent, words = [], []
    return int(parent[0]) if parent else 0, [os.fsdecode(word) for word in words]
