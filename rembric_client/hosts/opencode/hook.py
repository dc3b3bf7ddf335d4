"""Events from `plugin.js`, which names them as Claude Code does."""

from __future__ import annotations

from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_integer, as_object, as_text, plain_text

CATEGORIES = {
    "bash": "shell",
    **dict.fromkeys(("read", "grep", "glob", "list"), "read"),
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), "web"),
}
BOOKKEEPING = ("todowrite", "todoread", "skill", "invalid")


def handle(payload: Json) -> Json | None:
    if payload.get("hook_event_name") != "ToolError":
        return lifecycle.handle("opencode", payload, "", read_call)
    conversation, call = lifecycle.conversation_of("opencode", payload), read_call(payload)
    if conversation and call:
        conversation.settings.recall = False
        conversation.after_tool(call)
    return None


def read_call(payload: Json) -> ToolCall | None:
    name, result = as_text(payload.get("tool")), as_object(payload.get("result"))
    if not name or name in BOOKKEEPING:
        return None
    category = CATEGORIES.get(name, "mcp" if "content" in result else "other")
    call = ToolCall(name, category, as_object(payload.get("args")), as_text(payload.get("callID")))
    if error := as_text(payload.get("error")):
        call.failed, call.output = True, error
        call.interrupted = error == "Tool execution aborted"
        return call
    call.output = plain_text(result.get("output") or result.get("content"))
    if category == "shell":
        call.exit_code = as_integer(as_object(result.get("metadata")).get("exit"))
        call.failed = bool(call.exit_code)
    return call
