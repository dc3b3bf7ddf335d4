from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client import files
from rembric_client.hosts.hermes.hook import read_call
from rembric_client.hosts.hermes.setup import HOST
from rembric_client.payloads import Json, as_list, as_object, as_text, parse_object
from rembric_client.transcripts import sources
from rembric_client.transcripts.steps import Complain, Step, Transcript

# Every column, since they differ between versions.
SESSIONS = "SELECT * FROM sessions"
MESSAGES = "SELECT * FROM messages WHERE session_id = ? ORDER BY id"
UNATTENDED = ("cron", "subagent", "tool")
KINDS = {"user": "prompt", "assistant": "text"}
SUMMARY_MARKS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
NOT_TYPED = ("[System:", "[SYSTEM:", "[Your active task list was preserved")
JSON_MARK = "\0json:"


def find(complain: Complain) -> Iterator[Transcript]:
    for path in (*HOST.folder.glob("state.db"), *sorted(HOST.folder.glob("profiles/*/state.db"))):
        data = files.read(str(path.with_name("rembric.json")))
        settings = parse_object(files.decode(data, "replace"))
        if data and not settings:
            complain(f"{path}: rembric.json beside it is not JSON, so its project is unknown.")
            continue
        project = as_text(settings.get("project")).strip()
        for row in sources.rows(path, complain, SESSIONS):
            if row.get("source") not in UNATTENDED:
                session, started = str(row.get("id")), sources.milliseconds(row.get("started_at"))
                steps = partial(read, path, session, complain)
                yield Transcript(session, as_text(row.get("cwd")), started or 0, steps, project)


def read(path: Path, session: str, complain: Complain) -> Iterator[Step]:
    asked: dict[str, Json] = {}
    for row in _without_copies(list(sources.rows(path, complain, MESSAGES, session))):
        if (at := sources.milliseconds(row.get("timestamp"))) is None:
            complain(f"{path}: message {row.get('id')} has no time.")
            continue
        role, text = as_text(row.get("role")), _text(as_text(row.get("content")))
        for request in map(as_object, _list(as_text(row.get("tool_calls")))):
            asked[as_text(request.get("id"))] = as_object(request.get("function"))
        if role == "tool":
            call_id = as_text(row.get("tool_call_id"))
            if call := read_call(asked.pop(call_id, {}) | {"id": call_id, "result": text}):
                yield Step("tool", at, call=call)
        elif text.startswith(SUMMARY_MARKS):
            yield Step("summary", at, text.partition("\n")[2] or text)
        elif role in KINDS and not text.startswith(NOT_TYPED):
            yield Step(KINDS[role], at, text)


def _without_copies(rows: list[Json]) -> Iterator[Json]:
    """A compaction inserts the messages that it keeps again, with their own time or all at once."""
    times = [sources.milliseconds(row.get("timestamp")) or 0 for row in rows]
    compacted: dict[tuple[object, ...], int] = {}
    for position, (row, at) in enumerate(zip(rows, times)):
        key = (
            row.get("role"),
            row.get("tool_call_id") or row.get("content"),
            row.get("tool_calls"),
        )
        nearby = times[max(0, position - 1) : position + 2]
        is_among_many = sum(abs(at - other) <= 1 for other in nearby) > 1
        if key not in compacted or not (is_among_many or compacted[key] == at):
            yield row
        if row.get("compacted"):
            compacted[key] = at


def _text(content: str) -> str:
    is_blocks = content.startswith(JSON_MARK)
    return "\n".join(sources.texts(_list(content[len(JSON_MARK) :]))) if is_blocks else content


def _list(text: str) -> list[object]:
    try:
        return as_list(json.loads(text))
    except (ValueError, RecursionError):
        return []
