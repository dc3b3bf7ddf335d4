from __future__ import annotations

from rembric_client.answer import Answer
from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.payloads import Json, as_object, as_text, plain_text

CATEGORIES = {
    "run_shell_command": "shell",
    **dict.fromkeys(("read_file", "read_many_files", "list_directory"), "read"),
    **dict.fromkeys(("glob", "grep_search", "search_file_content"), "read"),
    **dict.fromkeys(("write_file", "replace"), "edit"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "web"),
}
BOOKKEEPING = ("write_todos", "activate_skill", "update_topic")


def handle(payload: Json) -> Json | None:
    name = as_text(payload.get("hook_event_name"))
    if name in ("SessionStart", "AfterTool", "SessionEnd"):
        return lifecycle.handle("gemini", payload, "", read_call)
    if not (conversation := lifecycle.conversation_of("gemini", payload)):
        return None
    answer = Answer()
    if name == "BeforeAgent":
        prompt = _own_words(as_text(payload.get("prompt")))
        answer = lifecycle.with_restore(conversation, lambda: conversation.prompt(prompt))
    elif name == "AfterAgent":
        answer = conversation.reply(as_text(payload.get("prompt_response")))
    # An automatic one is announced before every model call, whether or not it happens.
    elif name == "PreCompress" and payload.get("trigger") == "manual":
        answer = lifecycle.compact_unannounced(conversation)
    return lifecycle.reply(name, answer)


def read_call(payload: Json) -> ToolCall | None:
    name, response = as_text(payload.get("tool_name")), as_object(payload.get("tool_response"))
    if not name or name in BOOKKEEPING:
        return None
    category = "mcp" if payload.get("mcp_context") else CATEGORIES.get(name, "other")
    call = ToolCall(name, category, as_object(payload.get("tool_input")))
    call.failed = bool(response.get("error"))
    if call.failed or category != "edit":  # An edit's result repeats the file.
        text = plain_text(response.get("llmContent"))
        text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        call.output = text
    if category == "shell":
        _read_status(call)
    return call


def _read_status(call: ToolCall) -> None:
    """A command's status is in labelled lines that follow its output."""
    call.interrupted = call.output.startswith("Command was cancelled")
    lines = call.output.removeprefix("Output: ").split("\n")
    for label in ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "):
        if len(lines) > 1 and lines[-1].startswith(label):
            value = lines.pop().removeprefix(label)
            call.failed |= label == "Signal: "
            if label == "Exit Code: " and value.isdecimal() and len(value) < 10:
                call.exit_code = int(value)
                call.failed |= bool(call.exit_code)
    call.output = "\n".join(lines)


def _own_words(prompt: str) -> str:
    """Without a terminal, what hooks gave at the session's start comes ahead of the prompt."""
    _, closed, rest = prompt.partition("</hook_context>")
    return rest.lstrip() if closed and prompt.startswith("<hook_context>") else prompt
