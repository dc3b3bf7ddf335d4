from __future__ import annotations

import os

from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_integer, as_object, as_text, plain_text

CATEGORIES = {
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Read", "Grep", "Glob"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
}
BOOKKEEPING = (
    "TodoWrite",
    "ToolSearch",
    "Skill",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
)


def handle(payload: Json) -> Json | None:
    if "cursor_version" in payload:  # Cursor runs these hooks as well as its own.
        return None
    if "timestamp" in payload and "CLAUDE_PROJECT_DIR" not in os.environ:  # So may VS Code.
        return None
    return lifecycle.handle("claude-code", payload, as_text(payload.get("prompt_id")), read_call)


def read_call(payload: Json) -> ToolCall | None:
    name, arguments = as_text(payload.get("tool_name")), as_object(payload.get("tool_input"))
    if not name or name in BOOKKEEPING or lifecycle.is_our_subagent(arguments.get("subagent_type")):
        return None
    category = "mcp" if name.startswith("mcp__") else CATEGORIES.get(name, "other")
    call = ToolCall(name, category, arguments, as_text(payload.get("tool_use_id")))
    call.duration_ms = as_integer(payload.get("duration_ms"))
    response = payload.get("tool_response")
    call.interrupted = bool(payload.get("is_interrupt") or as_object(response).get("interrupted"))
    if payload.get("hook_event_name") == "PostToolUseFailure":
        call.failed, call.output = True, plain_text(payload.get("error"))
        first, _, rest = call.output.partition("\n")
        code = first.removeprefix("Exit code ")
        if category == "shell" and code != first and code.isdecimal() and len(code) < 10:
            call.exit_code, call.output = int(code), rest
    elif category != "edit":  # An edit's result repeats its input and the whole file.
        call.output = plain_text(response)
    return call
