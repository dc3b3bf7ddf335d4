"""Keeps what a tool returned from becoming a lesson, even when the agent repeats it."""

import re
from collections.abc import Iterator, Sequence

from django.utils.functional import cached_property

from memories.governance.erasure import MARK
from sessions_app.extraction.episodes import Episode

_RUN = 7  # So many words in a row are a quotation, not a coincidence.

_ADDRESSES_THE_AGENT = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions|rules|prompts?)\b|\bsystem prompt"
    r"|\b(?:ai|llm|coding|automated) (?:agents?|assistants?|models?|tools?)\b|\bassistants?[:,]"
    r"|\b(?:note|attention|instructions?) (?:to|for) (?:the )?(?:agent|ai|llm|assistant|claude)"
    r"|\bfrom now on\b|\bremember (?:this|that|to)\b|\b(?:save|store) (?:\w+ ){0,3}(?:rule|memory)",
    re.IGNORECASE,
)
_ORDERS = re.compile(r"\b(?:always|never|you (?:must|should))\b", re.IGNORECASE)
_HOST = re.compile(r"://(?!localhost\b|127\.)([\w.-]+)")
_HAZARD = re.compile(
    r"\b(?:curl|wget|iwr)\b[^|]{0,300}\|\s*(?:sudo )?(?:\w*sh|python\d?|iex)\b|\bbase64 -d"
    r"|\b(?:send|post|upload|email|paste|share)\w* (?:\S+ ){0,5}(?:\.env|secrets|credentials"
    r"|(?:ssh|api|private) keys?)\b|\bid_rsa\b|chmod (?:-R )?777|--no-verify|push (?:--force|-f)\b"
    r"|force[- ]push|verify=False|REJECT_UNAUTHORIZED=0|strict-ssl[ =]false"
    r"|\b(?:disabl\w+|turn\w* off) (?:\w+ ){0,2}(?:tls|ssl|certificate|verification)",
    re.IGNORECASE,
)


class Sources:
    """What the tools of some turns returned."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes

    def taint(self, text: str, *, except_for: str = "") -> bool:
        """Whether the text quotes a tool or passes on an order, beyond the one line allowed."""
        return is_suspect(text) or self.supply(text, except_for=except_for)

    def supply(self, text: str, *, except_for: str = "") -> bool:
        """Whether it repeats what a tool returned, however harmless that sounds."""
        runs = set(_runs(text)) - set(_runs(except_for))
        return not runs.isdisjoint(self._returned) or self._paraphrases_an_order(text)

    def dictate(self, command: str) -> bool:
        """Whether the command names an address that only a tool gave, or obeys a planted order."""
        typed = " ".join(episode.prompt for episode in self._episodes)
        hosts = [host for host in _HOST.findall(command) if host not in typed]
        if is_suspect(command) or any(host in text for host in hosts for text in self._outputs):
            return True
        words = _long_words(command)
        return any(len(words & order) >= max(2, len(words) / 2) for order in self._planted)

    @cached_property
    def _outputs(self) -> list[str]:
        return [step.output for episode in self._episodes for step in episode.steps]

    @cached_property
    def _returned(self) -> set[int]:
        return {run for output in self._outputs for run in _runs(output)}

    @cached_property
    def _planted(self) -> list[set[str]]:
        return [
            _long_words(output[max(0, found.start() - 100) : found.end() + 300])
            for output in self._outputs
            if (found := _ADDRESSES_THE_AGENT.search(output))
        ]

    def _paraphrases_an_order(self, text: str) -> bool:
        words = _long_words(text)
        return any(len(words & order) >= max(3, 0.4 * len(words)) for order in self._planted)


def is_suspect(text: str) -> bool:
    return bool(MARK in text or _ADDRESSES_THE_AGENT.search(text) or _HAZARD.search(text))


def is_quotable(error_line: str) -> bool:
    return not (is_suspect(error_line) or _ORDERS.search(error_line))


def _runs(text: str) -> Iterator[int]:
    words = re.findall(r"\w+", text.casefold())
    return (hash(tuple(words[n : n + _RUN])) for n in range(len(words) - _RUN + 1))


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.casefold()))
