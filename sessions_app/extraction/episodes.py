"""A turn as reflection reads it, and what reflection finds there."""

from collections.abc import Sequence
from dataclasses import dataclass

from sessions_app.models import Event, Lesson, Turn

BACKGROUND_TURNS = 2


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
    branch: str = ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A lesson that has yet to be kept.

    `gist` is what it teaches, in the words of whoever said it, if that is not its `content`.
    A `verified` one may go live unreviewed. `updates` is the id of a memory that it supersedes.
    A rule may hold on one `branch`. A fix has its `error`, normalised, a `pattern` if that varies,
    the `command` that met it, and its `remedy`.
    """

    kind: Lesson.Kind
    content: str
    verified: bool
    title: str = ""
    gist: str = ""
    updates: str = ""
    branch: str = ""
    error: str = ""
    pattern: str = ""
    command: str = ""
    remedy: Sequence[str] = ()
    remedy_digest: str = ""
    model: str = ""

    @property
    def is_rule(self) -> bool:
        return self.kind in Lesson.RULE_KINDS


def episodes_until(turn: Turn) -> list[Episode]:
    """The turn, after the few that came before it."""
    earlier = turn.session.turns.filter(started_at__lt=turn.started_at).order_by("-started_at")
    background = list(earlier.prefetch_related("events")[:BACKGROUND_TURNS])[::-1]
    return [episode_of(each) for each in (*background, turn)]


def episode_of(turn: Turn) -> Episode:
    steps = [step_of(call) for call in turn.tool_calls if not call.data.get("interrupted")]
    return Episode(prompt=turn.prompt, steps=steps, reply=turn.reply, branch=turn.branch)


def step_of(call: Event) -> Step:
    category = call.data.get("category", "other")
    return Step(
        category=category,
        command=call.command if category == "shell" else "",
        output=call.text,
        failed=call.failed,
        files=call.files,
    )
