from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from rembric_client.capture.events import ToolCall
from rembric_client.hosts.claude_code.hook import read_call
from rembric_client.hosts.claude_code.setup import HOST
from rembric_client.payloads import Json, as_list, as_object, as_text
from rembric_client.transcripts import sources
from rembric_client.transcripts.steps import Complain, Step, Transcript, tell_of_unread

# What Claude Code itself writes in the user's name.
NOT_TYPED = (
    "<local-command-",
    "<bash-",
    "<ide_",
    "<system-reminder>",
    "<task-notification>",
    "[Request interrupted by user",
)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_TEAMMATE = re.compile(r"<teammate-message([^<>]*)>(.*?)(?:</teammate-message>|\Z)", re.DOTALL)
_FROM_AGENTS = ("<teammate-message", "Another Claude session sent a message")


def find(complain: Complain) -> Iterator[Transcript]:
    # A fork starts at the same time as its original, so only the files' ages tell them apart.
    for path in sources.oldest_first(HOST.folder.glob("projects/*/*.jsonl")):
        for line, at in _messages(path, complain):
            steps, attended = partial(read, path, complain), line.get("entrypoint") != "sdk-cli"
            if not (directory := as_text(line.get("cwd"))):
                complain(f"{path}: it does not say in which folder it ran.")
            yield Transcript(path.stem, directory, at, steps, attended=attended)
            break


def read(path: Path, complain: Complain) -> Iterator[Step]:
    asked: dict[str, Json] = {}
    turn, unread = "", Counter[str]()
    for line, at in _messages(path, complain):
        message = as_object(line.get("message"))
        blocks = list(map(as_object, as_list(message.get("content"))))
        texts = sources.texts(message.get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if line["type"] == "user" and not (results or line.get("isCompactSummary")):
            turn = as_text(line.get("promptId") or line.get("uuid"))
        unread["messages in an unknown form"] += not (texts or blocks)
        step = partial(Step, at=at, turn=turn, branch=as_text(line.get("gitBranch")))
        if line["type"] == "assistant":
            asked |= {as_text(b.get("id")): b for b in blocks if b.get("type") == "tool_use"}
            if message.get("model") != "<synthetic>":
                yield step("text", text="\n".join(texts))
        elif line.get("isCompactSummary"):
            yield step("summary", text="\n".join(texts))
        elif not results:
            theirs = [text for text in texts if text.lstrip().startswith(_FROM_AGENTS)]
            yield step("prompt", text="\n".join(_typed(t for t in texts if t not in theirs)))
            for speaker, words in (report for text in theirs for report in _reports(text)):
                yield step("report", text=words, speaker=speaker)
        for result in results:
            use = asked.pop(as_text(result.get("tool_use_id")), {})
            unread["results without a tool call"] += not use
            if call := _call(use, result):
                yield step("tool", call=call)
    unread["tool calls without a result"] = len(asked)
    tell_of_unread(path, unread, complain)


def _typed(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if text.lstrip().startswith("<command-"):
            parts = dict(_COMMAND.findall(text))
            name = parts.get("name", "").strip().lstrip("/")
            yield f"/{name} {parts.get('args', '').strip()}".strip() if name else ""
        elif not text.lstrip().startswith(NOT_TYPED):
            yield text


def _reports(text: str) -> Iterator[tuple[str, str]]:
    for about, words in _TEAMMATE.findall(text) or [("", text)]:
        speaker = re.search(r'teammate_id="([^"]+)"', about)
        yield speaker[1] if speaker else "teammate", words


def _messages(path: Path, complain: Complain) -> Iterator[tuple[Json, int]]:
    for line, at in sources.timed_records(path, complain):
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
