from __future__ import annotations

from rembric_client.capture.events import ToolCall
from rembric_client.hosts import lifecycle
from rembric_client.hosts.copilot import hook as copilot
from rembric_client.payloads import Json, as_list, as_object, as_text, plain_text

SEARCHES = ("grep_search", "semantic_search", "file_search")
CATEGORIES = {
    **dict.fromkeys(("run_in_terminal", "runTerminalCommand"), "shell"),
    **dict.fromkeys(("read_file", "list_dir", *SEARCHES), "read"),
    **dict.fromkeys(("create_file", "createFile", "editFiles", "apply_patch"), "edit"),
    **dict.fromkeys(("replace_string_in_file", "multi_replace_string_in_file"), "edit"),
    **dict.fromkeys(("insert_edit_into_file", "edit_notebook_file"), "edit"),
    "fetch_webpage": "web",
}
BOOKKEEPING = ("manage_todo_list", "tool_search")


def handle(payload: Json) -> Json | None:
    # Its documentation has spelled these two both ways.
    name = as_text(payload.get("hook_event_name") or payload.get("hookEventName"))
    payload = {"session_id": payload.get("sessionId"), **payload, "hook_event_name": name}
    if copilot.is_running_us() or not payload.get("cwd"):  # With no folder open, it has no `cwd`.
        return None
    if not (conversation := lifecycle.conversation_of("vscode", payload)):
        return None
    told = conversation.state.items("told")
    answer = copilot.answer(conversation, payload, read_call(payload))
    if conversation.state.items("told") == told:
        answer.notice = ""  # VS Code shows every notice as a warning.
    return lifecycle.reply(name, answer)


def read_call(payload: Json) -> ToolCall | None:
    name, arguments = as_text(payload.get("tool_name")), as_object(payload.get("tool_input"))
    if not name or name in BOOKKEEPING:
        return None
    category = "mcp" if name.startswith("mcp_") else CATEGORIES.get(name, "other")
    paths = [as_object(each).get("filePath") for each in as_list(arguments.get("replacements"))]
    if paths := [*paths, *as_list(arguments.get("files"))]:
        arguments = {**arguments, "paths": paths}
    call = ToolCall(name, category, arguments, as_text(payload.get("tool_use_id")))
    # A search's result has no documented form, so its lines from denied files could not be found.
    if category != "edit" and name not in SEARCHES:
        call.output = plain_text(payload.get("tool_response"))
    output, said, code = call.output.rstrip().rpartition("Command exited with code ")
    if category == "shell" and said and code.isdecimal() and len(code) < 10:
        call.output, call.exit_code, call.failed = output.rstrip(), int(code), int(code) != 0
    return call
