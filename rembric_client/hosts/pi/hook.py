"""Events from `plugin.js`, which names them as Claude Code does."""

from __future__ import annotations

from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_integer, as_object, as_text

CATEGORIES = {
    **dict.fromkeys(("bash", "powershell"), "shell"),
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    **dict.fromkeys(("edit", "write"), "edit"),
}


def handle(payload: Json) -> Json | None:
    return lifecycle.handle("pi", payload, "", read_call)


def read_call(payload: Json) -> ToolCall | None:
    if not (name := as_text(payload.get("toolName"))):
        return None
    category = "mcp" if name.startswith("mcp__") else CATEGORIES.get(name, "other")
    arguments, call_id = as_object(payload.get("input")), as_text(payload.get("toolCallId"))
    call = ToolCall(name, category, arguments, call_id)
    call.output, call.failed = as_text(payload.get("output")), payload.get("isError") is True
    if category == "shell":
        call.exit_code = as_integer(payload.get("exitCode"))
        call.output = call.output.removesuffix(f"\n\nCommand exited with code {call.exit_code}")
        call.interrupted = call.failed and call.output.endswith("Command aborted")
    return call
