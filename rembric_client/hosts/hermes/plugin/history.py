"""Finds each turn's tool calls in the whole history, which is all that a provider is given."""

from __future__ import annotations

import threading
from typing import Any

Json = dict[str, Any]

_MOST_OPEN = 20


class History:
    def __init__(self) -> None:
        self.turn = ""
        self._open: dict[str, str] = {}  # Each unfinished turn's prompt, oldest first.
        self._taken: set[str] = set()
        self._lock = threading.Lock()

    def begin(self, turn: str, prompt: str) -> None:
        with self._lock:
            self.turn = turn
            self._open = dict([*self._open.items(), (turn, prompt.strip())][-_MOST_OPEN:])

    def turn_of(self, prompt: str) -> str:
        """Hermes reports a turn in the background, when the next may have begun."""
        with self._lock:
            return next((t for t in reversed(self._open) if self._open[t] == prompt.strip()), "")

    def finish(self, turn: str) -> None:
        """Open turns before it were interrupted, and Hermes will never report them."""
        with self._lock:
            turns = list(self._open)
            for each in turns[: turns.index(turn) + 1] if turn in turns else ():
                del self._open[each]

    def new_calls(self, messages: list[Json]) -> dict[str, list[Json]]:
        """The finished calls of the open turns, by turn. Each is returned once."""
        found: dict[str, list[Json]] = {}
        with self._lock:
            starts = self._starts(messages)
            turn, asked = "", {}
            for position in range(min(starts, default=len(messages)), len(messages)):
                turn, message = starts.get(position, turn), messages[position]
                for call in message.get("tool_calls") or ():
                    asked[call.get("id")] = call.get("function", {})
                call_id = message.get("tool_call_id")
                if call_id in asked and f"{turn}:{call_id}" not in self._taken:
                    self._taken.add(f"{turn}:{call_id}")
                    done = {"id": call_id, **asked[call_id], "result": message.get("content")}
                    found.setdefault(turn, []).append(done)
        return found

    def _starts(self, messages: list[Json]) -> dict[int, str]:
        """Where each open turn begins. Hermes adds messages of its own in the user's name."""
        asking = [n for n, message in enumerate(messages) if message.get("role") == "user"]
        starts: dict[int, str] = {}
        for turn, prompt in reversed(self._open.items()):
            earlier = (n for n in reversed(asking) if n < min(starts, default=len(messages)))
            start = next((n for n in earlier if prompt in str(messages[n].get("content"))), None)
            if start is not None:
                starts[start] = turn
        if not starts and self._open:  # A compaction has summarised the prompt away.
            starts[max(asking, default=0)] = next(reversed(self._open))
        return starts
