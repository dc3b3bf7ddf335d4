from __future__ import annotations

import os

from rembric_client.answer import Answer
from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Conversation
from rembric_client.hosts import lifecycle
from rembric_client.payloads import (
    Json,
    as_integer,
    as_list,
    as_object,
    as_text,
    parse_object,
    plain_text,
)

CATEGORIES = {
    "Shell": "shell",
    **dict.fromkeys(("Read", "Grep", "Glob"), "read"),
    **dict.fromkeys(("Write", "Edit", "StrReplace", "Delete", "ApplyPatch"), "edit"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
}
BOOKKEEPING = ("TodoWrite",)
# Cursor does not say which server a tool is from.
OUR_TOOLS = ("memory_", "project_use", "project_list", "project_current", "project_bind_")


def handle(payload: Json) -> Json | None:
    name = as_text(payload.get("hook_event_name"))
    fields: Json = {"continue": True} if name == "beforeSubmitPrompt" else {}
    # These hooks run in ~/.cursor, so the working directory says nothing.
    roots = [*as_list(payload.get("workspace_roots")), os.environ.get("CURSOR_PROJECT_DIR")]
    directory = _as_path(next(filter(None, map(as_text, roots)), ""))
    session = as_text(payload.get("conversation_id")) or as_text(payload.get("session_id"))
    if session and directory:
        turn = "" if name == "sessionStart" else as_text(payload.get("generation_id"))
        conversation = Conversation("cursor", session, directory, turn=turn)
        answer = lifecycle.relayed(conversation, lambda: _answer(conversation, name, payload))
        if answer.block:
            fields["additional_context"] = answer.block
    return fields or None


def read_call(payload: Json) -> ToolCall | None:
    name, given = as_text(payload.get("tool_name")), payload.get("tool_input")
    is_ours = name.startswith("MCP:") and name[4:].replace(".", "_").startswith(OUR_TOOLS)
    if not name or name in BOOKKEEPING or is_ours:
        return None
    category = "mcp" if name.startswith("MCP:") else CATEGORIES.get(name, "other")
    arguments = parse_object(given) if isinstance(given, str) else as_object(given)
    call = ToolCall(name, category, arguments, as_text(payload.get("tool_use_id")))
    duration = payload.get("duration")
    is_measured = isinstance(duration, (int, float)) and 0 <= duration < 2**31
    call.duration_ms = int(payload["duration"]) if is_measured else None
    if payload.get("hook_event_name") == "postToolUseFailure":
        call.failed, call.output = True, as_text(payload.get("error_message"))
        is_denied = payload.get("failure_type") == "permission_denied"
        call.interrupted = is_denied or payload.get("is_interrupt") is True
    elif category != "edit":
        output = as_text(payload.get("tool_output"))
        result = parse_object(output)
        call.output = plain_text(result or output)
        call.exit_code = as_integer(result.get("exitCode")) if category == "shell" else None
        call.failed = bool(call.exit_code) or result.get("isError") is True
    return call


def _as_path(root: str) -> str:
    """On Windows a root is the path of a URI, such as `/c:/Users`."""
    has_drive = root[:1] == "/" and root[1:2].isalpha() and root[2:4] in (":", ":/")
    return root[1:] if has_drive else root


def _answer(conversation: Conversation, name: str, payload: Json) -> Answer:
    if name == "sessionStart":
        # The one place where Cursor's documentation promises that context reaches the model.
        conversation.start()
        return conversation.recall.for_prompt("") if conversation.settings.wait else Answer()
    if name == "beforeSubmitPrompt":
        prompt = as_text(payload.get("prompt"))
        return lifecycle.with_restore(conversation, lambda: conversation.prompt(prompt))
    call = read_call(payload)
    if name in ("postToolUse", "postToolUseFailure") and call:
        return lifecycle.with_restore(
            conversation, lambda: lifecycle.after_tool(conversation, call)
        )
    if name == "afterAgentResponse":
        return conversation.reply(as_text(payload.get("text")))
    if name == "preCompact":
        return lifecycle.compact_unannounced(conversation)
    if name == "sessionEnd":
        return conversation.end(as_text(payload.get("reason")))
    return Answer()
