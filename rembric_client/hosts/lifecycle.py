"""The hook events and the reply that Claude Code defined, and that Codex shares."""

from __future__ import annotations

import os
from collections.abc import Callable

from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Answer, Conversation
from rembric_client.payloads import Json, as_text


def handle(
    host: str, payload: Json, turn: str, read_call: Callable[[Json], ToolCall | None]
) -> Json | None:
    """`read_call` gives None for a tool that only keeps the host's books."""
    name, session = as_text(payload.get("hook_event_name")), as_text(payload.get("session_id"))
    subagent = as_text(payload.get("agent_type")) if payload.get("agent_id") else ""
    # The summary of a compaction is written by a subagent without a type.
    if not session or (name == "SubagentStop" and not subagent) or subagent == "rembric-recall":
        return None
    conversation = Conversation(
        host,
        session,
        as_text(payload.get("cwd")) or os.getcwd(),
        turn=turn,
        subagent=subagent,
        subagent_id=as_text(payload.get("agent_id")),
    )
    if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        if (call := read_call(payload)) is None:
            return None
        step = conversation.before_tool if name == "PreToolUse" else conversation.after_tool
        return reply(name, step(call))
    return reply(name, _answer(conversation, name, payload))


def reply(event: str, answer: Answer) -> Json | None:
    fields: Json = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.block:
        fields["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": answer.block}
    return fields or None


def _answer(conversation: Conversation, name: str, payload: Json) -> Answer:
    if name == "UserPromptSubmit":
        return conversation.prompt(as_text(payload.get("prompt")))
    if name in ("Stop", "SubagentStop"):
        return conversation.reply(as_text(payload.get("last_assistant_message")))
    if name == "SessionStart":
        source = payload.get("source")
        if source == "compact":
            return conversation.restore()
        return conversation.start(source if source in ("resume", "clear") else "startup")
    if name == "SubagentStart":
        return conversation.start_subagent()
    if name == "PreCompact":
        return conversation.before_compaction()
    if name == "PostCompact":
        return conversation.summarized(as_text(payload.get("compact_summary")))
    if name == "SessionEnd":
        return conversation.end(as_text(payload.get("reason")))
    return Answer()
