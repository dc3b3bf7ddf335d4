from __future__ import annotations

import os
import time

from rembric_client.answer import Answer
from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Conversation
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_object, as_text, parse_object

# Hooks get Claude Code's names for the tools that have one.
CATEGORIES = {
    **dict.fromkeys(("Bash", "powershell"), "shell"),
    **dict.fromkeys(("Read", "Grep", "Glob"), "read"),
    **dict.fromkeys(("Edit", "Write", "apply_patch"), "edit"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
}
BOOKKEEPING = ("TodoWrite", "report_intent", "skill", "Skill", "sql", "list_bash")

_TRANSCRIPT_TAIL = 1024 * 1024
_TRANSCRIPT_SECONDS = 2


def is_running_us() -> bool:
    """Copilot CLI and VS Code read one folder of hooks, so each runs the other's too."""
    return "COPILOT_CLI" in os.environ or "COPILOT_PROJECT_DIR" in os.environ


def handle(payload: Json) -> Json | None:
    if parent := payload.get("parent_agent_id"):  # A subagent has a session id of its own.
        payload = {**payload, "session_id": parent}
    if not (is_running_us() and (conversation := lifecycle.conversation_of("copilot", payload))):
        return None
    given = lifecycle.relayed(
        conversation, lambda: answer(conversation, payload, read_call(payload))
    )
    return {"additionalContext": given.block} if given.block else None


def answer(conversation: Conversation, payload: Json, call: ToolCall | None) -> Answer:
    """For the events that Copilot CLI and VS Code have in common."""
    name = as_text(payload.get("hook_event_name"))
    if conversation.subagent:  # Its prompt is the agent's, and its report a tool's result.
        if call:
            return lifecycle.after_tool(conversation, call)
        return conversation.start_subagent() if name == "UserPromptSubmit" else Answer()
    if name == "UserPromptSubmit":
        prompt = as_text(payload.get("prompt"))
        return lifecycle.with_restore(conversation, lambda: conversation.prompt(prompt))
    if call:
        return lifecycle.with_restore(
            conversation, lambda: lifecycle.after_tool(conversation, call)
        )
    if name == "PreCompact":
        return lifecycle.compact_unannounced(conversation)
    if name == "Stop":
        return conversation.reply(_last_reply(as_text(payload.get("transcript_path"))))
    return lifecycle.answer(conversation, name, payload)


def read_call(payload: Json) -> ToolCall | None:
    name, given = as_text(payload.get("tool_name")), payload.get("tool_input")
    if not name or name in BOOKKEEPING:
        return None
    category = CATEGORIES.get(name, "mcp" if "-" in name else "other")
    call = ToolCall(
        name, category, {"input": given} if isinstance(given, str) else as_object(given)
    )
    if payload.get("hook_event_name") == "PostToolUseFailure":
        call.failed, call.output = True, as_text(payload.get("error"))
    elif category != "edit":
        call.output = as_text(as_object(payload.get("tool_result")).get("text_result_for_llm"))
    if category == "shell":  # A failed command counts as a success, with its status in the text.
        output, _, status = call.output.rpartition("<")
        code = status.partition(" with exit code ")[2].removesuffix(">")
        if code.isdecimal() and len(code) < 10:
            call.output, call.exit_code, call.failed = output.rstrip(), int(code), int(code) != 0
    return call


def _last_reply(transcript: str) -> str:
    """The event at a turn's end lacks the answer, and may come before the transcript has it."""
    deadline = time.monotonic() + _TRANSCRIPT_SECONDS
    while transcript and time.monotonic() < deadline:
        if (reply := _closing_message(transcript)) is not None:
            return reply
        time.sleep(0.02)
    return ""


def _closing_message(transcript: str) -> str | None:
    """None unless the transcript ends with an answer that calls no tool."""
    if not os.path.isfile(transcript):
        return None
    with open(transcript, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TRANSCRIPT_TAIL))
        lines = file.read().split(b"\n")
    for record in map(parse_object, reversed(lines)):
        kind, data = record.get("type"), as_object(record.get("data"))
        if kind in ("user.message", "session.resume", "assistant.turn_start"):
            break
        if kind == "assistant.message" and not data.get("parentToolCallId"):
            return None if data.get("toolRequests") else as_text(data.get("content"))
    return None
