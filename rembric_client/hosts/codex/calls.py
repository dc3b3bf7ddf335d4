"""Tool calls, in both of the forms that Codex's transcripts have had."""

from __future__ import annotations

import re
import shlex

from rembric_client.capture.events import ToolCall
from rembric_client.hosts.codex.hook import read_call
from rembric_client.payloads import (
    Json,
    as_integer,
    as_list,
    as_object,
    as_text,
    parse_object,
    plain_text,
)

ITEMS = ("CommandExecution", "McpToolCall", "FileChange")
REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
RESULTS = ("function_call_output", "custom_tool_call_output")
ENDINGS = ("exec_command_end", "mcp_tool_call_end", "patch_apply_end")

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "local_shell_call")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process \w+ with|Original token count|Total output lines)"
    r".*\n)+Output:\n?"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_STOPPED = re.compile(r"(?:Wall time.*\n)?(?:aborted|.{0,40}rejected by user)")


def of_item(item: Json) -> ToolCall | None:
    """One of `ITEMS`, which holds a call and its result."""
    kind = item.get("type")
    if kind == "CommandExecution":
        name, given = "Bash", {"command": _command(item.get("command"))}
        result = item.get("aggregated_output")
    elif kind == "McpToolCall":
        name = f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}".replace(".", "_")
        given, result = as_object(item.get("arguments")), item.get("result") or item.get("error")
    else:
        name, given = "apply_patch", {"command": _patch(as_object(item.get("changes")))}
        result = item.get("stderr") or item.get("stdout")
    payload = {"tool_name": name, "tool_input": given, "tool_use_id": item.get("id")}
    if call := read_call(payload | {"tool_response": result}):
        call.exit_code = as_integer(item.get("exit_code"))
        call.failed = call.failed or bool(call.exit_code) or item.get("status") == "failed"
        call.interrupted = item.get("status") == "declined"
    return call


class Pairs:
    """Before there were items, a call was a request to the model's API, and later its result.

    A command that outlasts its call is filled in afterwards, as `write_stdin` collects its output.
    """

    def __init__(self) -> None:
        self.waiting: dict[str, Json] = {}
        self.running: dict[str, ToolCall] = {}
        self.scripts = 0

    def request(self, payload: Json) -> None:
        if payload.get("type") == "custom_tool_call" and payload.get("name") in ("exec", "js_repl"):
            self.scripts += 1  # There is no telling which files it read.
        else:
            self.waiting[as_text(payload.get("call_id"))] = payload

    def ending(self, event: Json) -> ToolCall | None:
        """One of `ENDINGS`, which says more than the result that follows it."""
        call_id, kind = as_text(event.get("call_id")), event.get("type")
        item = event | {"id": call_id, "type": ITEMS[ENDINGS.index(as_text(kind))]}
        if kind == "exec_command_end":
            if begun := next((c for c in self.running.values() if c.call_id == call_id), None):
                begun.exit_code = as_integer(event.get("exit_code"))
                begun.failed = bool(begun.exit_code)
            return None
        if kind == "mcp_tool_call_end":
            result = as_object(event.get("result"))
            item |= as_object(event.get("invocation"))
            item |= {"result": result.get("Ok"), "error": result.get("Err")}
        elif not event.get("changes"):
            return None
        if item.get("error") or event.get("success") is False:
            item["status"] = "declined" if event.get("status") == "declined" else "failed"
        self.waiting.pop(call_id, None)
        return of_item(item)

    def result(self, payload: Json) -> ToolCall | None:
        call_id = as_text(payload.get("call_id"))
        if (request := self.waiting.pop(call_id, None)) is None:
            return None
        name = as_text(request.get("name") or request.get("type"))
        given = parse_object(as_text(request.get("arguments"))) or as_object(request.get("action"))
        header, output, exit_code = _outcome(payload.get("output"))
        if name == "write_stdin":
            call = self.running.get(str(given.get("session_id")))
        else:
            call = read_call(_as_hooks_see_it(request, name, given) | {"tool_use_id": call_id})
        if call is None:
            return None
        call.output += output
        if exit_code is not None:
            call.exit_code = exit_code if call.category == "shell" else None
            call.failed = bool(exit_code)
        elif process := _RUNNING.search(header):
            self.running[process[1]] = call
        elif not header:
            call.interrupted = bool(_STOPPED.match(output))
            call.failed = call.category in ("shell", "edit") and not output.startswith("Success")
        return None if name == "write_stdin" else call


def _as_hooks_see_it(request: Json, name: str, given: Json) -> Json:
    if name in _SHELLS:
        folder = as_text(given.get("workdir") or given.get("working_directory"))
        command = {"command": _command(given.get("cmd") or given.get("command"))}
        name, given = "Bash", command | ({"workdir": folder} if folder else {})
    elif name == "apply_patch":
        given = {"command": as_text(request.get("input") or given.get("input"))}
    elif (namespace := as_text(request.get("namespace"))).startswith("mcp__"):
        name = f"{namespace.rstrip('_')}__{name}"
    return {"tool_name": name, "tool_input": given or request.get("input")}


def _outcome(result: object) -> tuple[str, str, int | None]:
    """What Codex wrote above the output, the output, and the exit code."""
    text = plain_text(result)
    wrapped = parse_object(text) if text.startswith('{"output"') else {}
    if (code := as_integer(as_object(wrapped.get("metadata")).get("exit_code"))) is not None:
        return "", as_text(wrapped.get("output")), code
    header = found[0] if (found := _HEADER.match(text)) else ""
    status = _EXIT_CODE.search(header)
    return header, text[len(header) :], int(status[1]) if status else None


def _command(given: object) -> str:
    """As the model wrote it, without the shell that ran it."""
    words = list(map(as_text, as_list(given)))
    if len(words) > 2 and words[-2] in ("-c", "-lc", "-Command"):
        return words[-1]
    return shlex.join(words) or as_text(given)


def _patch(changes: Json) -> str:
    lines = ["*** Begin Patch"]
    for path, given in changes.items():
        change = as_object(given)
        action = {"add": "Add", "delete": "Delete"}.get(as_text(change.get("type")), "Update")
        lines.append(f"*** {action} File: {path}")
        if moved := as_text(change.get("move_path")):
            lines.append(f"*** Move to: {moved}")
        lines.append(as_text(change.get("unified_diff") or change.get("content")))
    return "\n".join([*lines, "*** End Patch"])
