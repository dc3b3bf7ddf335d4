"""Plays a repository's sessions through the hook routes, as one person with default settings."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchmarks.real.sessions import Json, Place, Repository
from memories import limits

Post = Callable[[str, Json], Any]


@dataclass
class Played:
    """The recall replies at each prompt, and the blocks after failed commands."""

    replies: dict[Place, Json] = field(default_factory=dict)
    failures: list[tuple[Place, Json, str]] = field(default_factory=list)


def play(repository: Repository, post: Post, settle: Callable[[], None], **asked: Any) -> Played:
    """`settle` waits for the background work. `asked` goes into each prompt's recall request."""
    played = Played()
    for session in repository.sessions:
        conversation = _Conversation(repository.name, session, post)
        conversation.note("session_start", {"source": "startup"})
        for number, turn in enumerate(session["turns"]):
            conversation.play_turn(number, turn, played, asked)
        conversation.turn = ""
        conversation.note("session_end", {})
        conversation.send()
        settle()
    return played


class _Conversation:
    def __init__(self, slug: str, session: Json, post: Post) -> None:
        self.route, self.post = f"/api/{slug}/hooks/v1", post
        self.context = {"session": session["session"], "agent": session["agent"]}
        self.turn, self.count, self.at = "", 0, 0
        self.is_briefed = False
        self.seen: list[str] = []
        self.spool: list[Json] = []

    def play_turn(self, number: int, turn: Json, played: Played, asked: Json) -> None:
        place, self.turn = (self.context["session"], number), str(number)
        prompt = turn["prompt"][: limits.EVENT_TEXT]
        if turn["origin"] == "compaction":
            self.note("checkpoint", {"trigger": "summary", "text": prompt})
            self.seen = []
        elif turn["origin"] != "shell":
            self.note("prompt", {"text": prompt})
            reply = self.recall("prompt", text=prompt, briefing=not self.is_briefed, **asked)
            played.replies[place], self.is_briefed = reply, True
        for call in turn["tools"]:
            self.note("tool", call)
            if call.get("failed") and call.get("output") and not call.get("interrupted"):
                command = call.get("input", {}).get("command")
                fields = {"command": command} if isinstance(command, str) else {}
                block = self.recall("failure", text=call["output"], **fields)["block"]
                played.failures.append((place, call, block))
        if turn["reply"]:
            self.note("reply", {"text": turn["reply"][: limits.EVENT_TEXT]})
        self.send()

    def recall(self, moment: str, **fields: Any) -> Json:
        request = {"moment": moment, **self.context, "turn": self.turn, "seen": self.seen}
        reply: Json = self.post(f"{self.route}/recall", request | fields)
        self.seen = [mark for mark in self.seen if mark not in reply["marks"]] + reply["marks"]
        if block := reply["block"]:
            self.note("recall", {"moment": moment, "block": block, "receipt": reply["receipt"]})
        return reply

    def note(self, kind: str, data: Json) -> None:
        self.count += 1
        self.at = max(self.at + 1, int(time.time() * 1000))
        id = f"{self.context['session']}-{self.count}"
        self.spool.append(
            {"id": id, "kind": kind, "at": self.at, **self.context, "turn": self.turn, "data": data}
        )

    def send(self) -> None:
        size = limits.EVENTS_PER_BATCH
        for start in range(0, len(self.spool), size):
            reply = self.post(f"{self.route}/events", {"events": self.spool[start : start + size]})
            if refused := [each for each in reply["results"] if each["status"] != "stored"]:
                raise RuntimeError(f"The server did not store an event: {refused[0]}")
        self.spool = []
