"""Tells a preference that is about its person, and so holds in any repository, from a rule."""

import re

from memories.extraction.entities import extract_entities

# How the agent should talk to them.
_MANNER = (
    r"\b(?:(?:your|short(?:er)?|brief|concise|terse|long(?:er)?|detailed|direct) "
    r"(?:answers|replies|responses|explanations)"
    r"|(?:answers|replies|responses|explanations) (?:short|brief|concise|terse)"
    r"|(?:answer|reply to|respond to|talk to|speak to|address|call) me"
    r"|(?:answer|reply|respond) (?:briefly|concisely|in (?-i:[A-Z][a-z]+)))\b"
)
_HABIT = r"^(?:I|(?:the )?user) (?:always|generally|usually|personally) (?:prefer|like)s?\b"
_STATED = re.compile(rf"{_HABIT}|^I (?:prefer|like|dislike|hate|don't like)\b.*{_MANNER}", re.I)
_PERSONAL = re.compile(rf"{_HABIT}|{_MANNER}", re.I)
_OF_A_REPOSITORY = re.compile(
    r"`|\w[_./]\w|(?-i:[a-z][A-Z])|\b(?:we|our|here|this|these|that|repo(?:sitory)?|project|codebase"
    r"|team|branch|app|api|endpoints?|server|bot|users|customers?)\b",
    re.I,
)


def states_preference(sentence: str) -> bool:
    """A bare "I prefer" mostly picks one of two options, and is no standing wish."""
    return bool(_STATED.search(sentence)) and is_personal(sentence)


def is_personal(rule: str) -> bool:
    is_about_them = _PERSONAL.search(rule) and not _OF_A_REPOSITORY.search(rule)
    return bool(is_about_them) and not extract_entities(rule)
