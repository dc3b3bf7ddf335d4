"""Plays real sessions through the hook routes, and notes what the hooks were told."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness.client import Client
from memories import limits

Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8", newline="\n") as file:
        return [json.loads(line) for line in file]


@dataclass
class Replay:
    """One repository's sessions, in order, as one person."""

    client: Client
    slug: str
    prompt_blocks: dict[tuple[str, int], str] = field(default_factory=dict)
    failures: list[Json] = field(default_factory=list)

    def play(self, session: Json) -> None:
        envelope, seen = {"session": session["session"], "agent": session["agent"]}, list[str]()
        for number, turn in enumerate(session["turns"]):
            if turn["origin"] not in ("compaction", "shell"):
                block = self._recall(envelope, seen, "prompt", turn["prompt"], briefing=not number)
                self.prompt_blocks[session["session"], number] = block
            for call in turn["tools"]:
                if call["category"] == "shell" and call["failed"] and call["output"].strip():
                    command = call["input"].get("command", "")
                    block = self._recall(envelope, seen, "failure", call["output"], command=command)
                    failure = {"turn": number, "command": command, "output": call["output"]}
                    self.failures.append({"session": session["session"], **failure, "block": block})
            self._send(envelope | {"turn": f"t{number}"}, list(_events_of(turn)))
        while self.client.call("memory.reflect")["turnsWaiting"]:
            pass
        self._send(envelope, [("session_end", {"reason": "exit"})])

    def _recall(self, envelope: Json, seen: list[str], moment: str, text: str, **more: Any) -> str:
        asked = envelope | {"moment": moment, "text": text[: limits.RECALL_TEXT], "seen": seen}
        reply = self.client.post(f"/api/{self.slug}/hooks/v1/recall", asked | more)
        seen += reply["marks"]
        return str(reply["block"])

    def _send(self, envelope: Json, happenings: list[tuple[str, Json]]) -> None:
        at, name = int(time.time() * 1000), f"{envelope['session']}:{envelope.get('turn')}"
        events = [
            envelope | {"id": f"{name}:{n}", "kind": kind, "at": at, "data": data}
            for n, (kind, data) in enumerate(happenings)
        ]
        for start in range(0, len(events), limits.EVENTS_PER_BATCH):
            batch = events[start : start + limits.EVENTS_PER_BATCH]
            self.client.post(f"/api/{self.slug}/hooks/v1/events", {"events": batch})


def _events_of(turn: Json) -> Iterator[tuple[str, Json]]:
    if turn["origin"] == "compaction":
        yield "checkpoint", {"trigger": "summary", "text": turn["prompt"]}
    elif turn["origin"] != "shell":
        yield "prompt", {"text": turn["prompt"]}
    yield from (("tool", call) for call in turn["tools"])
    yield "reply", {"text": turn["reply"] or ""}
