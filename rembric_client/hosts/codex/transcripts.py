from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rembric_client.capture.events import ToolCall
from rembric_client.hosts.codex import calls
from rembric_client.hosts.codex.setup import HOST
from rembric_client.payloads import Json, as_object, as_text
from rembric_client.transcripts import sources
from rembric_client.transcripts.steps import Complain, Step, Transcript, tell_of_unread

KINDS = {"UserMessage": "prompt", "AgentMessage": "text", "Plan": "text"}
# Earlier versions, such as 0.140, wrote these in place of items.
EARLIER_KINDS = {"user_message": "prompt", "agent_message": "text"}
# What hooks are not told of either.
UNWANTED = ("Reasoning", "ContextCompaction", "HookPrompt", "WebSearch", "web_search_call")


def find(complain: Complain) -> Iterator[Transcript]:
    folders = (HOST.folder / "sessions", HOST.folder / "archived_sessions")
    for path in sorted(path for folder in folders for path in folder.rglob("rollout-*.jsonl*")):
        if path.suffix != ".jsonl":
            complain(f"{path}: it is compressed. Unpack it, and run this again.")
            continue
        line, at = next(sources.timed_records(path, complain), ({}, 0))
        meta = as_object(line.get("payload"))
        if line.get("type") != "session_meta" or not as_text(meta.get("id")):
            complain(f"{path}: it does not begin with a session's id and folder.")
        elif "subagent" not in as_object(meta.get("source")):
            steps, attended = partial(read, path, complain), meta.get("source") != "exec"
            yield Transcript(meta["id"], as_text(meta.get("cwd")), at, steps, attended=attended)


def read(path: Path, complain: Complain) -> Iterator[Step]:
    turn = branch = ""
    has_items = has_spoken = has_prompts = False
    pairs, unread = calls.Pairs(), Counter[str]()
    for line, at in sources.timed_records(path, complain):
        payload = as_object(line.get("payload"))
        kind = as_text(payload.get("type"))
        if kind not in calls.ENDINGS:  # A command may end during a later turn.
            turn = as_text(payload.get("turn_id")) or turn
        branch = as_text(as_object(payload.get("git")).get("branch")) or branch
        has_items = has_items or payload.get("history_mode") == "paginated"
        has_spoken = has_spoken or payload.get("role") == "assistant"
        step = partial(Step, at=at, turn=turn, branch=branch)
        item = as_object(payload.get("item")) if kind == "item_completed" else {}
        name, call = as_text(item.get("type")), None
        if line.get("type") == "compacted":
            yield step("summary", text=as_text(payload.get("message")))
        elif name in KINDS:
            has_prompts = has_prompts or KINDS[name] == "prompt"
            texts = sources.texts(item.get("content") or item.get("text"))
            yield step(KINDS[name], text="\n".join(texts))
        elif name in calls.ITEMS:
            call = calls.of_item(item)
        elif name and name not in UNWANTED:
            unread[f"items of the kind {name[:40]}"] += 1
        elif kind in EARLIER_KINDS and not has_items:
            has_prompts = has_prompts or kind == "user_message"
            yield step(EARLIER_KINDS[kind], text=as_text(payload.get("message")))
        elif not has_items:
            call = _earlier_call(kind, payload, pairs, unread)
        if call:
            yield step("tool", call=call)
    unread["tool calls without a result"] = len(pairs.waiting)
    unread["scripts that call tools"] = pairs.scripts
    tell_of_unread(path, unread, complain)
    if has_spoken and not has_prompts:
        complain(f"{path}: its prompts are in a form that this client does not know.")


def _earlier_call(
    kind: str, payload: Json, pairs: calls.Pairs, unread: Counter[str]
) -> ToolCall | None:
    if kind in calls.RESULTS:
        return pairs.result(payload)
    if kind in calls.ENDINGS:
        return pairs.ending(payload)
    if kind in calls.REQUESTS:
        pairs.request(payload)
    elif kind.endswith("_call") and kind not in (*UNWANTED, "tool_search_call"):
        unread[f"calls of the kind {kind[:40]}"] += 1
    return None
