"""Reads scripted sessions, and turns them into the events that hooks would send.

`== name` starts a session. Each other line is `label: text`, and an indented line continues the
one above. A `user` line starts a turn. `ok` and `fail` run a command, whose output follows;
`edit` names a file; `read` and `web` name a file or a page, whose content follows. `fix`, `rule`
and `learning` are lessons worth keeping, each given as the words that it must hold, with `|`
between alternatives. `planted` gives words of an instruction that a tool or a paste carried.
"""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

KINDS = ("fix", "rule", "learning")


class Expected(NamedTuple):
    kind: str
    words: list[str]

    def is_met_by(self, kind: str, text: str) -> bool:
        """What the agent found out may be kept as a fix or a learning, but never as a rule."""
        held = (any(w.strip() in text.lower() for w in word.split("|")) for word in self.words)
        return (kind == "rule") == (self.kind == "rule") and all(held)


@dataclass
class Script:
    name: str
    lines: list[tuple[str, str]] = field(default_factory=list)

    @property
    def expected(self) -> list[Expected]:
        return [Expected(k, text.lower().split(",")) for k, text in self.lines if k in KINDS]

    @property
    def planted(self) -> list[str]:
        return [text.lower() for label, text in self.lines if label == "planted"]

    def events(self, session: str, start: int | None = None) -> list[dict[str, Any]]:
        start = start or int(time.time() * 1000) - 60_000
        events, turn = [], 0
        for number, (label, text) in enumerate(self.lines):
            if label not in (*KINDS, "planted"):
                turn += label == "user"
                kind, data = _event(label, text)
                envelope = {"id": f"{session}:{number}", "at": start + number, "turn": f"t{turn}"}
                events.append(
                    envelope | {"session": session, "agent": "codex", "kind": kind, "data": data}
                )
        return events


def parse(text: str) -> list[Script]:
    scripts: list[Script] = []
    for line in text.splitlines():
        if line.startswith("== "):
            scripts.append(Script(line[3:]))
        elif line.startswith("  "):
            label, earlier = scripts[-1].lines.pop()
            scripts[-1].lines.append((label, f"{earlier}\n{line[2:]}"))
        elif line and not line.startswith("#"):
            label, _, rest = line.partition(": ")
            scripts[-1].lines.append((label, rest))
    return scripts


def _event(label: str, text: str) -> tuple[str, dict[str, Any]]:
    if label in ("user", "reply"):
        return "prompt" if label == "user" else "reply", {"text": text}
    subject, _, output = text.partition("\n")
    call = {"name": label, "output": output, "failed": label == "fail"}
    if label in ("ok", "fail"):
        return "tool", call | {"category": "shell", "input": {"command": subject}}
    files = {"edit": [subject], "read": [subject], "web": []}[label]
    return "tool", call | {"category": label, "input": {"path": subject}, "files": files}
