"""The one set of checks on a model's answer. The model is trusted no more than a tool's output."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memories import limits
from memories.governance.erasure import MARK
from memories.lib.text import comparable
from memories.models import Memory, Project
from memories.models.memory import RULE_TYPES
from memories.search.analysis import telling_terms
from rembric_client.payloads import as_integer, as_object, as_text
from rembric_client.redaction import redact
from rembric_client.text import one_line, repair
from sessions_app.distillation.prompt import CLAIMED, KINDS
from sessions_app.distillation.transcript import Message
from sessions_app.extraction import errors, prose, rules, trust
from sessions_app.extraction.episodes import Finding, episode_of
from sessions_app.extraction.typed import typed_lines
from sessions_app.models import Lesson, Turn

_SHORTEST_QUOTE = 10  # In letters and digits.
_FEWEST_TERMS = 2
# Shares of a text's terms. A model rewords, so that it never has them all from the session.
_SAID = 0.6
_TYPED = 0.6
_ELLIPSIS = re.compile(r"…|\.{3}")
_CODE = re.compile(r"`([^`]+)`")
_PATH = re.compile(r"(?<![\w:/.-])[\w.-]+(?:/[\w.-]+)+")
_ADDRESS = re.compile(r"://([\w.-]*\w)")


class Dropped(Exception):
    """Its message is the reason, which quotes nothing."""


@dataclass(frozen=True)
class Proven:
    turn: Turn
    finding: Finding


class Evidence:
    """What was said in one session. `known` has its prompt's memories that are still active."""

    def __init__(
        self, turns: Sequence[Turn], messages: Sequence[Message], known: Mapping[int, Memory]
    ) -> None:
        episodes = [episode_of(turn) for turn in turns]
        steps = [step for episode in episodes for step in episode.steps]
        self._known = known
        self._sources = trust.Sources(episodes)
        self._errors = {errors.error_line(step.output) for step in steps if step.failed}
        self._commands = [step.command for step in steps if step.command and not step.failed]
        self._returned = _terms(*(step.output for step in steps))
        self._said = [(message, _letters(message.text)) for message in messages]
        self._whole = "\n".join(message.text for message in messages).casefold()
        self._said_terms = _terms(self._whole)
        # Without what the person pasted or quoted.
        typed = [
            (message, "\n".join(typed_lines(message.text)))
            for message in messages
            if message.speaker == "person"
        ]
        self._typed = [(message, _letters(text)) for message, text in typed]
        self._typed_text = "\n".join(text for _, text in typed)
        self._typed_terms = _terms(self._typed_text)
        # With what may have been pasted, but for fenced blocks.
        self._sent = [
            (message, _letters("\n".join(prose.prose_lines(message.text)))) for message, _ in typed
        ]

    def prove(self, item: object, model: str) -> Proven:
        """The finding that an item of the answer stands for. Raises `Dropped`."""
        fields = as_object(item)
        kind = as_text(fields.get("kind"))
        quote, title, text = (_storable(fields.get(name)) for name in ("quote", "title", "text"))
        if kind not in KINDS or len(_terms(text)) < _FEWEST_TERMS:
            raise Dropped("malformed")
        if len(text) > limits.DISTILLED_TEXT:
            raise Dropped("too long")
        if fields.get("basis") == CLAIMED:
            raise Dropped("only an agent's claim")
        is_rule = kind == "rule"
        if (message := _quoted(quote, self._sent if is_rule else self._said)) is None:
            is_hearsay = is_rule and _quoted(quote, self._said)
            raise Dropped("a rule that the person did not type" if is_hearsay else "no evidence")

        old = self._known.get(as_integer(fields.get("updates")) or 0)
        if old and (old.type in RULE_TYPES) != is_rule:
            old = None  # Only the person's own words may retire a rule.
        if old and comparable(old.content) == comparable(text):
            raise Dropped("already known")
        if is_rule and _quoted(quote, self._typed):
            verified = self._is_own_rule(text, quote, old)
        elif is_rule and not _terms(text) & _terms(quote):
            raise Dropped("a rule that the person did not type")
        else:
            self._require_support(text, old, share=_SAID / 2 if is_rule else _SAID)
            verified = not is_rule
        # Work on agents or on security speaks of such things in good faith, so a person decides.
        if trust.is_suspect(text):
            if message.turn.project.learning == Project.Learning.LIVE:
                raise Dropped("sounds like a planted order")
            verified = False
        finding = Finding(
            # As a lesson's kind, a correction is one of the agent's conduct, and so a rule.
            kind=Lesson.Kind.FACT if kind == "correction" else Lesson.Kind(kind),
            title=title if self._may_head(title, text, is_rule) else "",
            content=text,
            gist=text,
            verified=verified,
            updates=old.id if old else "",
            model=model,
        )
        return Proven(message.turn, finding)

    def summary(self, value: object) -> str:
        """Empty unless it would pass as a memory."""
        text = _storable(value)
        if len(text) > limits.SUMMARY or len(_terms(text)) < _FEWEST_TERMS:
            return ""
        try:
            self._require_support(text)
        except Dropped:
            return ""
        return "" if trust.is_suspect(text) else text

    def _is_own_rule(self, text: str, quote: str, old: Memory | None) -> bool:
        """Whether it may go live. If a tool could have supplied a word, a person decides."""
        terms = _terms(text)
        added = terms - self._typed_terms - _terms(old.content if old else "")
        if added:
            self._require_support(text, old, share=_SAID / 2)
        if not terms & self._typed_terms:
            raise Dropped("a rule that the person did not type")
        is_theirs = len(added) <= (1 - _TYPED) * len(terms) and not added & self._returned
        return is_theirs and bool(terms & _terms(quote)) and not rules.is_one_off(quote)

    def _require_support(self, text: str, old: Memory | None = None, share: float = _SAID) -> None:
        before = old.content.casefold() if old else ""
        terms = _terms(text)
        if len(terms & (self._said_terms | _terms(before))) < share * len(terms) or any(
            host not in self._whole and host not in before
            for host in _ADDRESS.findall(text.casefold())
        ):
            raise Dropped("says what the session does not")
        if self._is_tainted(text):
            raise Dropped("from a tool's output")

    def _is_tainted(self, text: str) -> bool:
        """Tools echo paths, commands and the person's words. It may quote an error's line too."""
        lines = (line for line in self._errors if line and trust.is_quotable(line))
        line = max(lines, key=lambda line: len(_terms(line) & _terms(text)), default="")
        commands = [
            code
            for code in _CODE.findall(text)
            if any(command.startswith(code) for command in self._commands)
            and not self._sources.dictate(code)
        ]
        allowed = "\n".join([line, self._typed_text, *_PATH.findall(text), *commands])
        return MARK in text or self._sources.supply(text, except_for=allowed)

    def _may_head(self, title: str, text: str, is_rule: bool) -> bool:
        """A title reaches the agent too, so it must not slip in what the text could not."""
        terms = _terms(title)
        added = terms - _terms(text)
        if is_rule:
            is_faithful = added <= self._typed_terms - self._returned
        else:
            is_faithful = len(added - (self._said_terms - self._returned)) <= len(terms) / 2
        is_faithful &= len(added) < len(terms)
        return is_faithful and not self._sources.taint(title)


def _quoted(quote: str, messages: Sequence[tuple[Message, str]]) -> Message | None:
    """The first message that holds it. Models drop markup, and shorten with an ellipsis."""
    pieces = [_letters(piece) for piece in _ELLIPSIS.split(quote[: limits.DISTILLED_TEXT])]
    if max(map(len, pieces)) < _SHORTEST_QUOTE:
        return None
    return next((each for each, text in messages if all(p in text for p in pieces)), None)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", comparable(text))


def _terms(*texts: str) -> set[int]:
    return {term for text in texts for term in telling_terms(text)}


def _storable(value: object) -> str:
    return one_line(redact(repair(as_text(value))))
