from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client.backfill import reading
from rembric_client.backfill.transcripts import Complain, Step, Transcript
from rembric_client.capture.events import ToolCall
from rembric_client.hosts.codex.hook import read_call
from rembric_client.hosts.codex.setup import HOST
from rembric_client.payloads import Json, as_integer, as_list, as_object, as_text

KINDS = {"UserMessage": "prompt", "AgentMessage": "text"}
# Earlier versions wrote these in place of items, and kept no results of tools in events.
EARLIER_KINDS = {"user_message": "prompt", "agent_message": "text"}


def find(complain: Complain) -> Iterator[Transcript]:
    folders = (HOST.folder / "sessions", HOST.folder / "archived_sessions")
    for path in sorted(path for folder in folders for path in folder.rglob("rollout-*.jsonl")):
        line, at = next(reading.timed_records(path, complain), ({}, 0))
        meta = as_object(line.get("payload"))
        if line.get("type") != "session_meta" or not as_text(meta.get("id")):
            complain(f"{path}: it does not begin with a session's id and folder.")
        elif "subagent" not in as_object(meta.get("source")):
            steps = partial(read, path, complain)
            yield Transcript(meta["id"], as_text(meta.get("cwd")), at, steps)


def read(path: Path, complain: Complain) -> Iterator[Step]:
    turn = branch = ""
    has_items = False
    for line, at in reading.timed_records(path, complain):
        payload = as_object(line.get("payload"))
        turn = as_text(payload.get("turn_id")) or turn
        branch = as_text(as_object(payload.get("git")).get("branch")) or branch
        has_items = has_items or payload.get("history_mode") == "paginated"
        step = partial(Step, at=at, turn=turn, branch=branch)
        event = as_text(payload.get("type")) if line.get("type") == "event_msg" else ""
        item = as_object(payload.get("item")) if event == "item_completed" else {}
        if line.get("type") == "compacted":
            yield step("summary", text=as_text(payload.get("message")))
        elif event in EARLIER_KINDS and not has_items:
            yield step(EARLIER_KINDS[event], text=as_text(payload.get("message")))
        elif kind := KINDS.get(as_text(item.get("type"))):
            yield step(kind, text="\n".join(reading.texts(item.get("content"))))
        elif call := _call(item):
            yield step("tool", call=call)


def _call(item: Json) -> ToolCall | None:
    kind = item.get("type")
    if kind == "CommandExecution":
        name, given = "Bash", {"command": _command(item.get("command"))}
        result = item.get("aggregated_output")
    elif kind == "McpToolCall":
        name = f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}".replace(".", "_")
        given, result = as_object(item.get("arguments")), item.get("result") or item.get("error")
    elif kind == "FileChange":
        name, given = "apply_patch", {"command": _patch(as_object(item.get("changes")))}
        result = item.get("stderr") or item.get("stdout")
    else:
        return None
    payload = {"tool_name": name, "tool_input": given, "tool_use_id": item.get("id")}
    if call := read_call(payload | {"tool_response": result}):
        call.exit_code = as_integer(item.get("exit_code"))
        call.failed = call.failed or bool(call.exit_code) or item.get("status") == "failed"
        call.interrupted = item.get("status") == "declined"
    return call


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
