from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client.backfill import reading
from rembric_client.backfill.transcripts import Complain, Step, Transcript
from rembric_client.capture.events import ToolCall
from rembric_client.hosts.claude_code.hook import read_call
from rembric_client.hosts.claude_code.setup import HOST
from rembric_client.payloads import Json, as_list, as_object, as_text

# What Claude Code itself writes in the user's name.
NOT_TYPED = (
    "<command-",
    "<local-command-",
    "<bash-",
    "<ide_",
    "<system-reminder>",
    "<task-notification>",
    "[Request interrupted by user",
)


def find(complain: Complain) -> Iterator[Transcript]:
    # A fork starts at the same time as its original, so only the files' ages tell them apart.
    for path in reading.oldest_first(HOST.folder.glob("projects/*/*.jsonl")):
        for line, at in _messages(path, complain):
            yield Transcript(path.stem, as_text(line.get("cwd")), at, partial(read, path, complain))
            break


def read(path: Path, complain: Complain) -> Iterator[Step]:
    asked: dict[str, Json] = {}
    turn = ""
    for line, at in _messages(path, complain):
        message = as_object(line.get("message"))
        blocks = list(map(as_object, as_list(message.get("content"))))
        texts = reading.texts(message.get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if line["type"] == "user" and not (results or line.get("isCompactSummary")):
            turn = as_text(line.get("promptId") or line.get("uuid"))
        step = partial(Step, at=at, turn=turn, branch=as_text(line.get("gitBranch")))
        if line["type"] == "assistant":
            asked |= {as_text(b.get("id")): b for b in blocks if b.get("type") == "tool_use"}
            if message.get("model") != "<synthetic>":
                yield step("text", text="\n".join(texts))
        elif line.get("isCompactSummary"):
            yield step("summary", text="\n".join(texts))
        elif not results:
            typed = (text for text in texts if not text.lstrip().startswith(NOT_TYPED))
            yield step("prompt", text="\n".join(typed))
        for result in results:
            if call := _call(asked.pop(as_text(result.get("tool_use_id")), {}), result):
                yield step("tool", call=call)


def _messages(path: Path, complain: Complain) -> Iterator[tuple[Json, int]]:
    for line, at in reading.timed_records(path, complain):
        is_aside = line.get("isMeta") or line.get("isSidechain")
        if line.get("type") in ("user", "assistant") and not is_aside:
            yield line, at


def _call(use: Json, result: Json) -> ToolCall | None:
    failed, content = result.get("is_error") is True, result.get("content")
    payload = {
        "hook_event_name": "PostToolUseFailure" if failed else "PostToolUse",
        "tool_name": use.get("name"),
        "tool_input": use.get("input"),
        "tool_use_id": use.get("id"),
        "error" if failed else "tool_response": content,
        "is_interrupt": "[Request interrupted by user" in as_text(content)[:200]
        or as_text(content).startswith("The user doesn't want to"),
    }
    return read_call(payload)
