"""Tells who wrote a prompt. A hook sees only its text, so this knows the hosts' own wrappings."""

import re
from typing import NamedTuple

from django.db import models

from memories.search.chatter import is_chatter


class Origin(models.TextChoices):
    """The person's own come first."""

    PERSON = "person"
    COMMAND = "command", "A slash command"
    PLAN = "plan", "A plan that the person approved"
    NOTIFICATION = "notification", "A task notification"
    AGENT = "agent", "Another agent"
    COMPACTION = "compaction", "A compaction summary"


class Authored(NamedTuple):
    """`text` is the prompt without its wrapping: of a slash command, its arguments."""

    origin: Origin
    text: str
    command: str = ""

    @property
    def is_typed(self) -> bool:
        return self.origin in (Origin.PERSON, Origin.COMMAND)

    @property
    def is_request(self) -> bool:
        """Whether it says what the person wanted done."""
        return self.is_typed or self.origin == Origin.PLAN

    @property
    def is_filler(self) -> bool:
        """It has no subject of its own, as "yes" and "/commit" have not."""
        return is_chatter(self.text)

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].lstrip("# ")[:_TITLE]

    @property
    def as_written(self) -> str:
        return f"{self.command} {self.text}".strip()


_TITLE = 200
_OPENINGS = {
    Origin.PLAN: r"(?:please )?implement (?:the following|this) plan:"
    r"|a previous agent produced the plan below[^\n]*",
    Origin.COMPACTION: r"this session is being continued from a previous conversation[^\n]*"
    r"|another language model started to solve this problem[^\n]*|\[context compaction[^\n]*",
    Origin.AGENT: r"another claude session sent a message[^\n]*",
    Origin.NOTIFICATION: r"stop hook feedback:|\[request interrupted by user[^\n]*"
    r"|caveat: the messages below were generated[^\n]*|\[system(?: notification)?[]: ]",
}
_OPENING = re.compile(
    "|".join(f"(?P<{origin.value}>{pattern})" for origin, pattern in _OPENINGS.items()),
    re.IGNORECASE,
)
# What a host adds after a plan or a summary, the same each time.
_CLOSING = re.compile(
    r"\n(?:If you need specific details from before|Please continue the conversation)"
)
# Programs name their tags in several words, as HTML that a person pastes does not.
_ENVELOPE = re.compile(r"<([a-z]+(?:[-_][a-z]+)+)(?:\s[^<>]{0,2000})?>")
_FROM_AGENT = re.compile(r"teammate|agent[-_]message|session[-_]message|peer")
_FROM_PERSON = re.compile(r"user[-_](?:query|prompt|request|message)")
# What an editor or a host puts in front of the person's own words.
_CONTEXT = re.compile(r"ide[-_]|system[-_]reminder|environment[-_]context|additional[-_]data")
_BOOKKEEPING = re.compile(r"<([a-z-]*(?:id|file|status)|usage)>.{0,500}?</\1>", re.DOTALL)
_TAG = re.compile(r"</?[a-z][\w-]*(?:\s[^<>]{0,2000})?>")
_SLASH_COMMAND = re.compile(r"(/[A-Za-z][\w:-]*)(?:\s+|\Z)")
_EXPANDED_COMMAND = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)


def authorship_of(prompt: str) -> Authored:
    text = _without_context(prompt.strip())
    if opening := _OPENING.match(text):
        return Authored(Origin(opening.lastgroup or ""), _unwrapped(text[opening.end() :], opening))
    if command := _SLASH_COMMAND.match(text):
        return Authored(Origin.COMMAND, text[command.end() :], command[1])
    envelope = _ENVELOPE.match(text)
    if envelope is None:
        return Authored(Origin.PERSON, text)
    tag = envelope[1]
    if tag.startswith("command-"):
        parts = {name: value.strip() for name, value in _EXPANDED_COMMAND.findall(text)}
        return Authored(Origin.COMMAND, parts.get("args", ""), parts.get("name", ""))
    if _FROM_PERSON.fullmatch(tag):
        return Authored(Origin.PERSON, text[envelope.end() :].removesuffix(f"</{tag}>").strip())
    # A question after a closed tag is a person's, who has pasted a component.
    if not (text.endswith(">") or f"</{tag}>" not in text or _is_hosts_own(tag)):
        return Authored(Origin.PERSON, text)
    origin = Origin.AGENT if _FROM_AGENT.search(tag) else Origin.NOTIFICATION
    return Authored(origin, _without_tags(text))


def _without_context(text: str) -> str:
    start = 0
    while (tag := _ENVELOPE.match(text, start)) and _CONTEXT.match(tag[1]):
        closing = re.compile(rf"</{tag[1]}>\s*").search(text, start)
        if closing is None or closing.end() == len(text):
            break
        start = closing.end()
    return text[start:]


def _is_hosts_own(tag: str) -> bool:
    return bool(_FROM_AGENT.search(tag)) or tag.endswith(("notification", "stdout", "input"))


def _unwrapped(text: str, opening: re.Match[str]) -> str:
    if opening.lastgroup == Origin.AGENT:
        return _without_tags(text)
    return _CLOSING.split(text, maxsplit=1)[0].strip()


def _without_tags(text: str) -> str:
    return _TAG.sub("", _BOOKKEEPING.sub("", text)).strip()
