"""The one shape of an event, whichever host it came from, live or from a transcript."""

from __future__ import annotations

import os
import time

from rembric_client import files, limits
from rembric_client.capture import scrub
from rembric_client.payloads import Json, as_list, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_client.capture.denylist import Denylist

TRACES = ("prompt", "tool", "reply", "checkpoint")

_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path", "notebookPath", "target_file")
_FOLDER_FIELDS = ("path", "dir_path", "cwd", "workdir", "working_directory")
_PATCH_LINES = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_ATTACHMENTS_FOLLOW = ("--- Content from referenced files ---", "\n--- Attached Context ---\n")
_SESSION_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")


class ToolCall:
    """`category` is shell, read, edit, web, mcp or other. A shell call's input has `command`."""

    def __init__(self, name: str, category: str, input: Json, call_id: str = "") -> None:
        self.name, self.category, self.input, self.call_id = name, category, input, call_id
        self.output = ""
        self.failed = self.interrupted = False
        self.exit_code: int | None = None
        self.duration_ms: int | None = None

    @property
    def command(self) -> str:
        return as_text(self.input.get("command")) if self.category == "shell" else ""

    @property
    def paths(self) -> list[str]:
        """The files that it names, in its arguments or in a patch."""
        paths = [as_text(self.input.get(name)) for name in _PATH_FIELDS]
        paths += map(as_text, as_list(self.input.get("paths")))
        for value in self.input.values():
            if isinstance(value, str) and "*** Begin Patch" in value:
                lines = (line for line in value.splitlines() if line.startswith(_PATCH_LINES))
                paths += (line.partition(": ")[2].strip() for line in lines)
        return [path for path in dict.fromkeys(paths) if 0 < len(path) <= 1024]

    @property
    def is_ours(self) -> bool:
        """A call of our MCP server, however the host spells it, or of our command."""
        if self.category != "shell":
            words = self.name.lower().replace("-", "_").replace(":", "_").replace(".", "_")
            return "rembric" in words.split("_")
        parts = self.command.replace("&", ";").replace("|", ";").split(";")
        return any(os.path.basename(word) == "rembric" for p in parts for word in p.split()[:1])


def session_id(given: str) -> str:
    """The host's own id where the server accepts it, and otherwise one derived from it."""
    if 8 <= len(given) <= 128 and _SESSION_CHARACTERS.issuperset(given):
        return given
    readable = "".join(char if char in _SESSION_CHARACTERS else "-" for char in given[:100])
    return f"{readable}-{files.key_for(given)}"


def event(kind: str, data: Json, context: Json, key: str = "", at: int | None = None) -> Json:
    """`context` has `agent`, and any of `session`, `turn`, `subagent`, `branch` and `backfill`.

    Events of one session, kind and `key` are the same event. With no key, it is a new one.
    """
    if len(key) > 100 or not key.isprintable():
        key = files.key_for(key)
    key = key or os.urandom(8).hex()
    return {
        "id": f"{context.get('session', context['agent'])}:{kind}:{key}",
        "kind": kind,
        "at": int(time.time() * 1000) if at is None else at,
        **{name: value for name, value in context.items() if value},
        "data": data,
    }


def message(kind: str, text: str, context: Json, at: int | None = None) -> Json:
    """A prompt or a reply. One turn can hold several, so the text is part of the id."""
    text = _without_attachments(text) if kind == "prompt" else text
    text = scrub.clean(text, limits.MESSAGE_BYTES).strip()
    turn = as_text(context.get("turn"))
    key = turn and f"{turn}:{files.key_for(as_text(context.get('subagent')), text)}"
    return event(kind, {"text": text}, context, key, at)


def _without_attachments(prompt: str) -> str:
    """Hosts put the content of an `@file` into the prompt. It may be denied, and was not typed."""
    for heading in _ATTACHMENTS_FOLLOW:
        prompt = prompt.partition(heading)[0]
    before, _, rest = prompt.partition('<file name="')
    return before + rest.rpartition("</file>")[2] if "</file>" in rest else prompt


def summary(text: str, context: Json, at: int | None = None) -> Json | None:
    """The host's own summary of what it compacted."""
    if not (text := scrub.clean(text, limits.MESSAGE_BYTES).strip()):
        return None
    data = {"trigger": "summary", "text": text}
    return event("checkpoint", data, context, files.key_for(text), at)


def tool(call: ToolCall, denylist: Denylist, context: Json, at: int | None = None) -> Json | None:
    """None for a call that is never captured."""
    paths = call.paths
    if call.is_ours or denylist.denies_files(paths):
        return None
    output, folders = call.output, [as_text(call.input.get(name)) for name in _FOLDER_FIELDS]
    for there in denylist.wherever(list(filter(None, folders)), call.command):
        if there.denies_command(call.command):
            return None
        output = there.without_denied_matches(call.command or call.name, output)
    optional = {
        "exitCode": call.exit_code,
        "interrupted": call.interrupted or None,
        "durationMs": call.duration_ms,
    }
    data = {
        "name": scrub.clean(call.name, 200),
        "category": call.category,
        "input": scrub.clean_input(call.input),
        "output": scrub.clean(output, limits.OUTPUT_BYTES),
        "failed": call.failed,
        "files": files_from_root(paths, denylist),
        **{name: value for name, value in optional.items() if value is not None},
    }
    return event("tool", data, context, call.call_id, at)


def files_from_root(paths: list[str], denylist: Denylist) -> list[str]:
    inside = filter(None, map(denylist.from_root, paths[: limits.CALL_FILES]))
    return [scrub.clean(path, 1024) for path in inside]
