"""A turn as reflection reads it, and what reflection finds there."""

from collections.abc import Sequence
from dataclasses import dataclass

from sessions_app.models import Event, Lesson, Turn


@dataclass(frozen=True, kw_only=True)
class Step:
    """One tool call that ran to its end."""

    category: str
    command: str = ""
    output: str = ""
    failed: bool = False
    files: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Episode:
    prompt: str
    steps: Sequence[Step]
    reply: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A lesson that has yet to be kept.

    `gist` is what it teaches, in the words of whoever said it, if that is not its `content`.
    A `verified` one may go live unreviewed. `updates` is the id of a memory that it supersedes.
    A fix also has its `error`, normalised, the `command` that met it, and its `remedy`.
    """

    kind: Lesson.Kind
    content: str
    verified: bool
    title: str = ""
    gist: str = ""
    updates: str = ""
    error: str = ""
    command: str = ""
    remedy: Sequence[str] = ()
    evidence: str = ""
    model: str = ""


def episode_of(turn: Turn) -> Episode:
    steps = [step_of(call) for call in turn.tool_calls if not call.data.get("interrupted")]
    return Episode(prompt=turn.prompt, steps=steps, reply=turn.reply)


def step_of(call: Event) -> Step:
    category = call.data.get("category", "other")
    return Step(
        category=category,
        command=call.command if category == "shell" else "",
        output=call.text,
        failed=call.failed,
        files=call.files,
    )
