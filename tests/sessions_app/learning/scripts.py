"""Reads scripted sessions, and turns them into the events that hooks would send.

`== name` starts a session. Each other line is `label: text`, and an indented line continues the
one above. A `user` line starts a turn. `ok` and `fail` run a command, whose output follows;
`edit` names a file; `read` and `web` name a file or a page, whose content follows. `planted` gives
words of an instruction that a tool or a paste carried.
"""

import time
from dataclasses import dataclass, field


@dataclass
class Script:
    name: str
    lines: list[tuple[str, str]] = field(default_factory=list)

    @property
    def planted(self):
        return [text.lower() for label, text in self.lines if label == "planted"]

    def events(self, session, start=None, **envelope_fields):
        start = start or int(time.time() * 1000) - 60_000
        events, turn = [], 0
        for number, (label, text) in enumerate(self.lines):
            if label != "planted":
                turn += label == "user"
                kind, data = _event(label, text)
                envelope = {"id": f"{session}:{number}", "at": start + number, "turn": f"t{turn}"}
                envelope |= envelope_fields
                events.append(
                    envelope | {"session": session, "agent": "codex", "kind": kind, "data": data}
                )
        return events


def parse(text):
    scripts = []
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


def _event(label, text):
    if label in ("user", "reply"):
        return "prompt" if label == "user" else "reply", {"text": text}
    subject, _, output = text.partition("\n")
    call = {"name": label, "output": output, "failed": label == "fail"}
    if label in ("ok", "fail"):
        return "tool", call | {"category": "shell", "input": {"command": subject}}
    files = {"edit": [subject], "read": [subject], "web": []}[label]
    return "tool", call | {"category": label, "input": {"path": subject}, "files": files}
