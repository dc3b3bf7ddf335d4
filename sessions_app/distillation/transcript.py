"""A session as the model reads it: prompts and replies, and nothing that a tool returned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sessions_app.models import Session, Turn
from sessions_app.prompts.authorship import authorship_of

Speaker = Literal["person", "program", "agent"]

GAP = "\n[…]\n"
_SHORTEST_MESSAGE = 120
_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:person|program|agent|session|known)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    turn: Turn
    speaker: Speaker
    text: str


def turns_of(session: Session) -> list[Turn]:
    turns = session.turns.select_related("project", "person").order_by("started_at", "id")
    return list(turns.prefetch_related("events"))


def messages_of(session: Session, turns: Sequence[Turn]) -> list[Message]:
    messages = []
    for turn in turns:
        prompt = authorship_of(turn.prompt)
        is_typed = session.attended and prompt.is_typed
        messages.append(Message(turn, "person" if is_typed else "program", prompt.as_written))
        messages.append(Message(turn, "agent", turn.reply.strip()))
    return [message for message in messages if message.text]


def render(messages: Sequence[Message], length: int) -> str:
    """Within so many characters. The longest messages lose their middles, so that all are read.

    Only a session of very many turns loses whole messages, which are those in its middle.
    """
    frame = len("<program>\n\n</program>\n")
    room = length // (_SHORTEST_MESSAGE + frame)
    if len(messages) > room:
        messages = [*messages[: room // 2], *messages[len(messages) - room // 2 :]]
    longest = _fair_share([len(each.text) for each in messages], length - frame * len(messages))
    return "".join(
        f"<{each.speaker}>\n{as_data(_shortened(each.text, longest))}\n</{each.speaker}>\n"
        for each in messages
    )


def as_data(text: str) -> str:
    """So that it cannot pass for another speaker's message."""
    return _OUR_TAG.sub("‹", text)


def _fair_share(lengths: list[int], total: int) -> int:
    """The greatest length to which all can be cut, if together they must fit the total."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - done)):
            return share
        total -= length
    return max(lengths, default=0)


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    kept = length - len(GAP)
    return text[: kept - kept // 3] + GAP + text[-(kept // 3) :]
