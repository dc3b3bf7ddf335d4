"""The events and the reply that Claude Code defined, which other hosts and our plugins share."""

from __future__ import annotations

import os
from collections.abc import Callable

from rembric_client.answer import Answer
from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Conversation
from rembric_client.payloads import Json, as_text


def handle(
    host: str, payload: Json, turn: str, read_call: Callable[[Json], ToolCall | None]
) -> Json | None:
    """`read_call` gives None for a tool that only keeps the host's books."""
    name = as_text(payload.get("hook_event_name"))
    if not (conversation := conversation_of(host, payload, turn)):
        return None
    if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        if (call := read_call(payload)) is None:
            return None
        step = conversation.before_tool if name == "PreToolUse" else conversation.after_tool
        return reply(name, step(call))
    if name == "AfterTool":
        call = read_call(payload)
        return reply(name, after_tool(conversation, call)) if call else None
    return reply(name, answer(conversation, name, payload))


def conversation_of(host: str, payload: Json, turn: str = "") -> Conversation | None:
    name, session = payload.get("hook_event_name"), as_text(payload.get("session_id"))
    subagent = as_text(payload.get("agent_type")) if payload.get("agent_id") else ""
    # The summary of a compaction is written by a subagent without a type.
    if not session or (name == "SubagentStop" and not subagent) or is_our_subagent(subagent):
        return None
    return Conversation(
        host,
        session,
        as_text(payload.get("cwd")) or os.getcwd(),
        turn=turn,
        subagent=subagent,
        subagent_id=as_text(payload.get("agent_id")),
        payload=payload,
    )


def is_our_subagent(name: object) -> bool:
    """As part of the plugin, its name has a prefix."""
    return as_text(name).removeprefix("rembric:") == "rembric-recall"


def after_tool(conversation: Conversation, call: ToolCall) -> Answer:
    """Where nothing can be injected before a call, a file's memories come with its result."""
    is_about_files = call.category in ("read", "edit") and not call.is_ours
    before = conversation.before_tool(call) if is_about_files else Answer()
    return joined(before, conversation.after_tool(call))


def compact_unannounced(conversation: Conversation) -> Answer:
    """For a host with no event after a compaction: `with_restore` makes up for it."""
    conversation.state.update({"owesRestore": True})
    return conversation.before_compaction()


def with_restore(conversation: Conversation, step: Callable[[], Answer]) -> Answer:
    if not conversation.state.get("owesRestore"):
        return step()
    conversation.state.update({"owesRestore": None})
    conversation.max_bytes //= 2
    return joined(conversation.restore(), step())


def relayed(conversation: Conversation, step: Callable[[], Answer]) -> Answer:
    """For a host that shows no notices: the model has to pass on that memory is not working."""
    told = conversation.state.items("told")
    given = step()
    if not given.notice or conversation.state.items("told") == told:
        return given
    news = given.notice.replace("<", "&lt;")
    return joined(given, Answer(f"<rembric-notice>Tell the user: {news}</rembric-notice>"))


def joined(*answers: Answer) -> Answer:
    blocks, notices = [each.block for each in answers], [each.notice for each in answers]
    return Answer("\n".join(filter(None, blocks)), " · ".join(filter(None, notices)))


def reply(event: str, given: Answer) -> Json | None:
    fields: Json = {"systemMessage": given.notice} if given.notice else {}
    if given.block:
        fields["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": given.block}
    return fields or None


def answer(conversation: Conversation, name: str, payload: Json) -> Answer:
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
