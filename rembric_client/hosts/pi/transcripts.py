from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client.capture.events import ToolCall
from rembric_client.hosts.pi.hook import read_call
from rembric_client.hosts.pi.setup import HOST
from rembric_client.payloads import Json, as_list, as_object, as_text
from rembric_client.transcripts import sources
from rembric_client.transcripts.steps import Complain, Step, Transcript, tell_of_unread

KINDS = {"user": "prompt", "assistant": "text"}


def find(complain: Complain) -> Iterator[Transcript]:
    for path in sorted(HOST.folder.glob("sessions/*/*.jsonl")):
        header, at = next(sources.timed_records(path, complain), ({}, 0))
        if header.get("type") != "session" or not as_text(header.get("id")):
            complain(f"{path}: it does not begin with a session's id and folder.")
        else:
            steps = partial(read, path, complain)
            yield Transcript(header["id"], as_text(header.get("cwd")), at, steps)


def read(path: Path, complain: Complain) -> Iterator[Step]:
    """Every branch of the session's tree, in the order in which the work was done."""
    asked: dict[str, Json] = {}
    for line, at in sources.timed_records(path, complain):
        message = as_object(line.get("message")) if line.get("type") == "message" else {}
        role, text = as_text(message.get("role")), "\n".join(sources.texts(message.get("content")))
        for block in map(as_object, as_list(message.get("content"))):
            if block.get("type") == "toolCall":
                asked[as_text(block.get("id"))] = as_object(block.get("arguments"))
        if line.get("type") == "compaction":
            yield Step("summary", at, as_text(line.get("summary")))
        elif role in KINDS:
            yield Step(KINDS[role], at, text)
        elif role == "toolResult" and (call := _call(message, text, asked)):
            yield Step("tool", at, call=call)
    tell_of_unread(path, {"tool calls without a result": len(asked)}, complain)


def _call(result: Json, output: str, asked: dict[str, Json]) -> ToolCall | None:
    # Without its arguments, there is no telling whether it read a denied file.
    if (arguments := asked.pop(as_text(result.get("toolCallId")), None)) is None:
        return None
    code = output.rpartition("\n\nCommand exited with code ")[2] if result.get("isError") else "0"
    exit_code = int(code) if code.isdecimal() and len(code) < 10 else None
    return read_call(result | {"input": arguments, "output": output, "exitCode": exit_code})
