"""Tells the prompts that are worth a search from those that only move a conversation along."""

import re

from memories.search.english import STOP_WORDS

_FILLER = """
    absolutely agree agreed ah aha ahead alright amazing anyway appreciate appreciated approve
    approved awesome brilliant bye carry cheers confirm confirmed continue cool correct course
    definitely done exactly excellent fair fantastic fine first go going good goodbye got gotcha
    great haha hello hey hi hm hmm hold idea indeed job k keep kk later let lets lgtm like ll lol
    look looks lot lovely m make makes many maybe mind moment morning n nah neat never nevermind
    next nice night nope now np oh ok okay one oops option perfect please pls plz problem proceed re
    ready really retry right s sec second see seems sense sorry sound sounds stop super sure sweet
    t thank thanks thanx thats think third thx try ty understood ve wait way well whoops wonderful
    work worked works worries wow y yay yea yeah yep yes yet yup enough
    adelante bien bueno claro continúa continua dale gracias hola muchas perfecto sigue si sí vale
    accord beaucoup bonjour d merci non oui parfait vas
    bitte danke genau gut ja mach nein passt schön vielen dank weiter
    obrigada obrigado sim não grazie va bene sì bedankt tack
    да давай дальше нет ок отлично продолжай спасибо хорошо привет
    好 好的 是的 可以 继续 繼續 谢谢 謝謝 你好 はい いいえ 続けて 続けてください ありがとう
    ありがとうございます 了解 お願いします 네 예 계속 감사합니다 좋아요
"""
FILLER_WORDS = frozenset(_FILLER.split()) | STOP_WORDS

_WORD = re.compile(r"[^\W_]+")
_SLASH_COMMAND = re.compile(r"\s*/[A-Za-z][\w:-]*(?:\s+|\Z)")
_LONGEST_FILLER = 120
_CATCHING_UP = re.compile(
    r"\b(?:where (?:were we|was i|are we|did (?:we|i) (?:stop|leave off))"
    r"|where (?:we|i|you) left off|what (?:were we|was i) (?:doing|working on)|catch me up)\b",
    re.IGNORECASE,
)


def subject_of(prompt: str) -> str:
    """What to search for, or "" when the prompt has no subject of its own."""
    if command := _SLASH_COMMAND.match(prompt):
        prompt = prompt[command.end() :]
    prompt = prompt.strip()
    if len(prompt) > _LONGEST_FILLER:
        return prompt
    words = _WORD.findall(prompt.casefold().replace("n't", "nt").replace("n’t", "nt"))
    return "" if all(map(_says_nothing, words)) else prompt


def is_filler(prompt: str) -> bool:
    return not subject_of(prompt)


def asks_to_catch_up(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_FILLER and _CATCHING_UP.search(prompt) is not None


def _says_nothing(word: str) -> bool:
    """A lone digit or letter picks from a list that the model has just offered."""
    return word in FILLER_WORDS or (len(word) == 1 and word.isascii())
