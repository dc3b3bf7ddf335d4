"""Tells a text that only keeps a conversation going, as "ok, thanks" does."""

from functools import cache
from string import ascii_lowercase, digits

from memories.search.analysis import telling_terms

_ENGLISH = """
    absolutely actually agree ah aha ahead alright amazing anyway appreciate approve awesome back
    brilliant bye carry cheers confirm continue cool correct course definitely done enough evening
    exactly excellent explain fair fantastic fine finish first go good goodbye got gotcha great haha
    hang hello hey hi hm hmm hold huh idea indeed keep kk know later left let lets lgtm like lol
    look lot lovely make many maybe mean mind moment morning nah neat never nevermind next nice
    night nope now np off oh ok okay one oops option perfect please pls plz problem proceed ready
    really retry right sec second see seems sense sorry sound still stop super sure sweet thank
    thanx thats thing think third thx try ty understood undo wait want way well whatever whoops
    wonderful work worries wow wrong yay yea yeah yep yes yet yup
"""
_OTHER_LANGUAGES = """
    adelante bien bueno claro continúa continua dale gracias hola muchas perfecto sigue si sí vale
    accord beaucoup bonjour d merci non oui parfait vas
    bitte danke genau gut ja mach nein passt schön vielen dank weiter
    obrigada obrigado sim não grazie va bene sì bedankt tack
    да давай дальше нет ок отлично продолжай спасибо хорошо привет
    好 好的 是的 可以 继续 繼續 谢谢 謝謝 你好 はい いいえ 続けて 続けてください ありがとう
    ありがとうございます 了解 お願いします 네 예 계속 감사합니다 좋아요
"""
# A lone letter or digit picks from a list that the model has just offered.
_CHOICES = " ".join(ascii_lowercase + digits)
_ANY_EVENT = "change decide decision fix happen learn memory new note recall remember save"


def is_chatter(text: str) -> bool:
    return _terms().issuperset(telling_terms(text))


def subject_terms(text: str) -> set[int]:
    return set(telling_terms(text)) - _terms()


def asks_about_anything(text: str) -> bool:
    """Whether it names no subject, as "what happened" does."""
    return _terms().issuperset(set(telling_terms(text)).difference(telling_terms(_ANY_EVENT)))


@cache
def _terms() -> frozenset[int]:
    return frozenset(telling_terms(_ENGLISH + _OTHER_LANGUAGES + _CHOICES))
