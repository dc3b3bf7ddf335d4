"""What a host's `transcripts.py` finds: conversations, each a series of steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from rembric_client.capture.events import ToolCall

# Told of each file or line that cannot be read. Reading then goes on.
Complain = Callable[[str], None]


@dataclass
class Step:
    """`kind` is prompt, tool, text (anything that the model said), summary or report.

    A report is what another agent said to this one.
    """

    kind: str
    at: int
    text: str = ""
    call: ToolCall | None = None
    turn: str = ""  # The host's own id for the turn, if its hooks are given one too.
    branch: str = ""
    speaker: str = ""  # Of a report.


@dataclass
class Transcript:
    session: str
    directory: str
    started: int
    steps: Callable[[], Iterator[Step]]
    project: str = ""  # Set when the host's settings choose the project, and not the directory.
    attended: bool = True  # False if a program wrote its prompts.


def tell_of_unread(path: object, unread: Mapping[str, int], complain: Complain) -> None:
    if counts := [f"{what} ({count:,})" for what, count in unread.items() if count]:
        complain(f"{path}: {', '.join(counts)}.")


def turns(steps: Iterator[Step]) -> Iterator[list[Step]]:
    """As hooks see them: of all that the model said in a turn, only its closing words."""
    turn: list[Step] = []
    for step in steps:
        if step.kind != "tool" and not step.text.strip():
            continue
        if turn and (step.kind == "prompt" or step.turn != turn[-1].turn):
            yield _closed(turn)
            turn = []
        turn.append(step)
    if turn:
        yield _closed(turn)


def _closed(turn: list[Step]) -> list[Step]:
    if len(turn) == 1 and re.fullmatch(r"/[\w:-]+", turn[0].text):
        return []  # Such as /clear, which never reached the model.
    last = next((step for step in reversed(turn) if step.kind not in ("summary", "report")), None)
    return [step for step in turn if step.kind != "text" or step is last]
