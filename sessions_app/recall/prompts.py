"""Tells the prompts that are worth a search from those that only move a conversation along."""

import re

from memories.search.chatter import is_chatter

_SLASH_COMMAND = re.compile(r"\s*/[A-Za-z][\w:-]*(?:\s+|\Z)")
_LONGEST_CATCHING_UP = 120
_CATCHING_UP = re.compile(
    r"\b(?:where (?:were we|was i|are we|did (?:we|i) (?:stop|leave off))"
    r"|where (?:we|i|you) left off|what (?:were we|was i) (?:doing|working on)|catch me up)\b",
    re.IGNORECASE,
)


def subject_of(prompt: str) -> str:
    """What to search for, or "" when the prompt has no subject of its own."""
    if command := _SLASH_COMMAND.match(prompt):
        prompt = prompt[command.end() :]
    return "" if is_chatter(prompt) else prompt.strip()


def is_filler(prompt: str) -> bool:
    return not subject_of(prompt)


def asks_to_catch_up(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_CATCHING_UP and _CATCHING_UP.search(prompt) is not None
