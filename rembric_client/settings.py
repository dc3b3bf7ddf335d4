"""The user's settings: the environment, then `.rembric`, then the flags given to `connect`."""

from __future__ import annotations

import os

from rembric_client import files, limits
from rembric_client.payloads import Json

FILE_NAME = ".rembric"
PIN_SCOPES = ("project", "branch", "conversation")
SWITCHES = {
    "recall": "add relevant memories to each prompt",
    "capture": "record prompts, tool calls and replies",
    "briefing": "add rules and unfinished work to the first prompt",
    "pointers": "send only the id and title of a memory that the conversation has seen",
    "warnings": "show relevant rules before a risky command",
    "ask_to_save": "ask the agent to save what sounds like a correction, preference or decision",
    "remind_to_save": "remind the agent to save after a long stretch of work",
    "wait": "let a prompt wait for its memories; otherwise they come one prompt later",
}
NAMES = ("budget", *SWITCHES, "deny", "pin_scope")

_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


class Settings:
    budget = 1500
    recall = capture = briefing = pointers = wait = ask_to_save = remind_to_save = True
    warnings = False
    pin_scope = "project"

    def __init__(self, flags: Json, file: str = "") -> None:
        self.deny: list[str] = []
        self.problems: list[str] = []
        written = read_file(file) if file else {}
        for name in NAMES:
            if name in flags:
                self._set(name, str(flags[name]), "a flag of `rembric connect`")
            if name != "capture" and written.get(name.upper()):
                self._set(name, written[name.upper()], file)
            if value := os.environ.get(f"REMBRIC_{name.upper()}", "").strip():
                self._set(name, value, f"REMBRIC_{name.upper()}")
        # A repository's file can narrow capture, and never widen it.
        if self.capture and written.get("CAPTURE"):
            self._set("capture", written["CAPTURE"], file)
        self.problems += [
            f"{file} sets {name}, which it cannot. Remove that line."
            for name in written
            if name != "PROJECT_SLUG" and name.lower() not in NAMES
        ]

    def _set(self, name: str, value: str, source: str) -> None:
        word = value.lower()
        if name == "deny":
            self.deny += filter(None, map(str.strip, value.split(",")))
        elif name == "budget":
            digits = value.replace("_", "")
            if digits.isdecimal() and len(digits) < 9 and int(digits) <= limits.BUDGET:
                self.budget = int(digits)
            else:
                self._complain(name, value, source, f"a whole number up to {limits.BUDGET}")
        elif name == "pin_scope":
            if word in PIN_SCOPES:
                self.pin_scope = word
            else:
                self._complain(name, value, source, "project, branch or conversation")
        elif word in _WORDS:
            setattr(self, name, _WORDS[word])
        else:
            self._complain(name, value, source, "on or off")
            if name == "capture":
                self.capture = False

    def _complain(self, name: str, value: str, source: str, wanted: str) -> None:
        self.problems.append(f"{name.upper()} is {value[:40]!r} in {source}. Set it to {wanted}.")


def read_file(path: str) -> dict[str, str]:
    """The NAME=value lines of a `.rembric`. A name may have the prefix of its variable."""
    data = files.read(path)[: limits.SETTINGS_BYTES]
    found: dict[str, str] = {}
    for line in files.decode(data, "replace").replace("\ufeff", "").splitlines():
        name, equals, value = line.partition("=")
        words = name.split()
        if equals and words and (len(words) == 1 or words[:-1] == ["export"]) and "#" not in name:
            name, value = words[-1].upper().removeprefix("REMBRIC_"), _unquote(value)
            found[name] = f"{found[name]},{value}" if name == "DENY" and name in found else value
    return found


def _unquote(value: str) -> str:
    """A list may quote each of its items."""
    items = []
    while (closer := _QUOTES.get((bare := value.strip())[:1])) and closer in bare[1:]:
        inside, _, rest = bare[1:].partition(closer)
        items.append(inside)
        if not rest.lstrip().startswith(","):
            return ",".join(items)
        value = rest.lstrip()[1:]
    return ",".join([*items, value.replace("\t", " ").partition(" #")[0].strip()])
