"""A rule that the person typed, and plainly meant to last.

Of 1,440 real prompts, fewer than ten hold one. Most rules come as asides and objections, which no
pattern tells from a request: `cues` leaves those to the agent's own model.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from memories.governance.erasure import MARK
from sessions_app.extraction import prose
from sessions_app.extraction.dictation import dictated
from sessions_app.extraction.episodes import Finding
from sessions_app.extraction.preferences import states_preference
from sessions_app.extraction.typed import typed_lines
from sessions_app.models import Lesson

RULE_LENGTH = 300
_MOST_RULES = 5

_LEAD_IN = re.compile(
    r"(?:(?:no(?! more| need)|nope|ok|okay|yes|yeah|thanks|great|good|also|and|but|oh|hey|btw|fyi"
    r"|fine|wait|sorry|actually|please|pls|one more thing|by the way|note|important|reminder|so)\b"
    r"[\s,:;!—–-]+)+",
    re.IGNORECASE,
)
# After "always" or "never", these open a report ("never seen this") and not an order.
_NOT_A_VERB = (
    r"(?!mind|\w+(?<!e)ed\b|\w+[^su\W]s\b|\w{3,}ing\b|(?:the|a|an|been|seen|had|saw|got|get|heard"
    r"|meant|thought|knew|did|was|were|is|ran|made|said|on|in|at|true|false|null|seem|have|end|hit|see"
    r"|know|wonder|forget about)\b)"
)
_ORDER = (
    r"(?:please |just |(?:you|we) (?:should|must) |I (?:want|need) you to )?"
    r"(?:always|never|only|don't|do|use|run|write|put|keep|prefer|avoid|ask|check|stop|make sure)\b"
)
_HENCEFORTH = r"\b(?:from now on|from here on|going forward|henceforth|as a (?:general )?rule)\b"
_HERE = r"(?:in|for|on|across) (?:this|our) (?:repo|repository|project|codebase|team|monorepo)"
_THIS_BRANCH = re.compile(r"\b(?:on|in|for) this branch\b,?", re.IGNORECASE)
_CLAUSE = r"(?:^|, (?:but |so )?)"
_LASTING = re.compile(
    "|".join(
        (
            rf"{_CLAUSE}{_HENCEFORTH}|^{_ORDER}.*{_HENCEFORTH}",
            r"^(?:in (?:the )?future|next time|in general)"
            rf"(?:,? {_ORDER}|, (?!(?:I|we|it|they|there|this|that|if|when)\b){_NOT_A_VERB})",
            rf"(?:{_CLAUSE}|^{_HERE} )(?:(?:you|we) (?:should |must |need to |have to )?"
            r"|(?:make sure|remember) (?:to|you) |I (?:want|need) you to )?"
            rf"(?:always|never(?: ever)?) {_NOT_A_VERB}[^\s,]+(?: |, (?:never|not) )",
            r"^(?:don't|do not) (?:ever\b|[^,]{5,80} again\b)|^under no circumstances\b",
            r"^(?:whenever|every time|each time|any ?time) you\b.*, \w",
            rf"^{_HERE},? (?:we )?{_ORDER}|^we (?:{_ORDER}).*{_HERE}|^we (?:don't|do not) use\b",
            r"^(?:we (?:only |now )?use|(?:this|our) (?:repo|project|codebase|team) (?:only )?uses)"
            r"\b.*(?:\b(?:not|never) \S|\binstead of\b)",
            r"^(?:our|team|house|project|new) (?:rule|convention|policy)(?: is\b|:)|^rule:",
            r"^remember(?: that|:) ",
            r"a partir de ahora|de ahora en adelante|de agora em diante|désormais|dorénavant"
            r"|à partir de maintenant|\bab (?:jetzt|sofort)\b|d'ora in poi|впредь|отныне"
            r"|今後は|これからは|以后都|以后请|从现在开始|앞으로는",
        )
    ),
    re.IGNORECASE,
)
_ONE_OFF = re.compile(
    r"\b(?:for now|right now|this time|this once|today|tonight|tomorrow|for the (?:moment|rest)|yet"
    r"|until|just (?:for|this)|(?:for|in|on|during) this (?:one|task|pr|change|commit|session|run"
    r"|file|function|test|case|ticket|conversation|chat|demo|script|method|endpoint)"
    r"|the (?:first|second|last|other|former|latter) (?:one|option|version|approach)|option \w"
    r"|maybe|might|perhaps|not sure|I wonder)\b|^[^,]*\b(?:I|we)(?:'ll| will)\b",
    re.IGNORECASE,
)
# What the program is to do, which is a feature request however lasting it sounds.
_ABOUT_THE_PRODUCT = re.compile(
    r"^(?:it|they|this|that|the(?: \S+){1,2}) (?:should|must|will|needs? to|has to)\b"
    r"|\b(?:always|never) (?:show|hide|display|redirect|render|highlight)\b",
    re.IGNORECASE,
)
_ASKS_TO_BUILD = re.compile(
    r"(?:^|[.!?:] )(?:please |can you |let's |now )?(?:build|implement|add|create|write|design)\b",
    re.IGNORECASE,
)
_DANGLES = re.compile(
    r"\b(?:do|doing|use|touch|change|run|try|like|prefer) (?:it|that|this|them|those|these)\b"
    r"(?! (?:repo|project|codebase))|\b(?:that|this) way\b",
    re.IGNORECASE,
)
_GIVES_THE_REASON = re.compile(r"(?:because|otherwise|it|it's|they|they're|that)\b", re.IGNORECASE)
# It answers what was said just before, and means little without that.
_LEANS_BACK = re.compile(r"^just\b|\binstead\b(?! of)", re.IGNORECASE)
_STATES = re.compile(
    r"(?:we|I|no|the|our|there)\b|\S+ (?:\S+ )?(?:is|are|was|has)\b", re.IGNORECASE
)
_SENTENCES_BACK = 2


class Statement(NamedTuple):
    """A typed sentence, with those that come before it in its line, and the one after it."""

    text: str
    before: list[str]
    following: str
    is_dictated: bool


def find_rules(prompt: str, branch: str = "") -> Iterator[Finding]:
    """`branch` is the one on which it was typed."""
    found, typed = {}, " ".join(" ".join(prose.sentences(line)) for line in typed_lines(prompt))
    for rule, before, following, is_dictated in statements_of(prompt):
        bare, is_local = _THIS_BRANCH.subn("", rule)
        lasts = is_dictated or _LASTING.search(bare.strip()) or states_preference(rule)
        if not lasts or (is_local and not branch):
            continue
        content = " ".join(map(prose.as_sentence, [*_background(rule, before), rule]))
        if _GIVES_THE_REASON.match(following) and _is_whole(f"{rule} {following}"):
            content += f" {prose.as_sentence(following)}"
        # After a request to build something, a bare "never" may only specify it.
        specifies = _ASKS_TO_BUILD.search(typed[: typed.find(rule) + len(rule)])
        is_marked = re.search(f"{_HENCEFORTH}|{_HERE}|^in ", rule, re.I) is not None
        found[rule] = Finding(
            kind=Lesson.Kind.RULE,
            content=content,
            gist=rule,
            verified=is_dictated or is_marked or not specifies,
            branch=branch if is_local else "",
        )
    # So many at once are a pasted style guide, which is for a person to save.
    yield from found.values() if len(found) <= _MOST_RULES else ()


def statements_of(prompt: str) -> Iterator[Statement]:
    """Each typed sentence that makes sense alone and is not for one task."""
    for typed in map(prose.sentences, typed_lines(prompt)):
        for n, said in enumerate(map(_bare, typed)):
            before, following = typed[:n][-_SENTENCES_BACK:], "".join(typed[n + 1 : n + 2])
            previous = _bare(before[-1]) if before else ""
            rule = dictated(said, previous) if _is_whole(said) else ""
            if rule and rule == previous:
                before, following = typed[: n - 1][-_SENTENCES_BACK:], ""
            if _stands_alone(rule or said):
                yield Statement(rule or said, before, following, is_dictated=bool(rule))


def _bare(sentence: str) -> str:
    lead_in = _LEAD_IN.match(sentence)
    return sentence[lead_in.end() if lead_in else 0 :]


def _stands_alone(said: str) -> bool:
    has_substance = len(prose.claim_of(said)) >= (5 if _DANGLES.search(said) else 2)
    return has_substance and _is_whole(said) and not is_one_off(said)


def _background(rule: str, before: list[str]) -> list[str]:
    """The statements that lead up to it, if it needs them. A request is none."""
    if not (_LEANS_BACK.search(rule) or _DANGLES.search(rule)):
        return []
    stated = takewhile(lambda each: _STATES.match(each) and _is_whole(each), reversed(before))
    return list(stated)[::-1]


def is_one_off(sentence: str) -> bool:
    return bool(_ONE_OFF.search(sentence) or _ABOUT_THE_PRODUCT.search(sentence))


def _is_whole(text: str) -> bool:
    uncut = MARK not in text and "“…”" not in text
    return uncut and len(text) <= RULE_LENGTH and not text.endswith(("?", "？", ":", "..."))
