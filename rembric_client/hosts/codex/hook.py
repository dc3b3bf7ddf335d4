from __future__ import annotations

import os

from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_integer, as_object, as_text, parse_object, plain_text

CATEGORIES = {"Bash": "shell", "apply_patch": "edit", "view_image": "read", "web_search": "web"}
BOOKKEEPING = ("update_plan", "tool_search", "write_stdin")

_TRANSCRIPT_TAIL = 4 * 1024 * 1024


def handle(payload: Json) -> Json | None:
    return lifecycle.handle("codex", payload, as_text(payload.get("turn_id")), read_call)


def read_call(payload: Json) -> ToolCall | None:
    name = as_text(payload.get("tool_name"))
    if not name or name in BOOKKEEPING:
        return None
    category = "mcp" if name.startswith("mcp__") else CATEGORIES.get(name, "other")
    given = payload.get("tool_input")
    arguments = {"input": given} if isinstance(given, str) else as_object(given)
    call = ToolCall(name, category, arguments, as_text(payload.get("tool_use_id")))
    if "tool_response" in payload:
        call.output = plain_text(payload["tool_response"])
        call.failed = as_object(payload["tool_response"]).get("isError") is True
        if category == "shell":
            call.exit_code = _exit_code(as_text(payload.get("transcript_path")), call.call_id)
            call.failed = bool(call.exit_code)
    return call


def _exit_code(transcript: str, call_id: str) -> int | None:
    """Codex reports a failed command like any other. Only its transcript has the status."""
    if not call_id or not os.path.isfile(transcript):
        return None
    wanted = call_id.encode(errors="replace")
    for size in (_TRANSCRIPT_TAIL // 64, _TRANSCRIPT_TAIL):
        try:
            with open(transcript, "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - size))
                lines = file.read().split(b"\n")
        except OSError:
            return None
        for line in reversed(lines):
            if wanted in line and b"CommandExecution" in line:
                item = as_object(as_object(parse_object(line).get("payload")).get("item"))
                if item.get("id") == call_id:
                    return as_integer(item.get("exit_code"))
    return None
