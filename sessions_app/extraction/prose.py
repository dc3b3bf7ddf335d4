"""Splits what people and agents write into sentences, and compares what sentences say."""

import re
from collections.abc import Iterator

from memories.search.analysis import telling_terms
from rembric_client.text import one_line

LONGEST_LINE = 2_000

_FENCE = re.compile(r"\s*(?:```|~~~)")
_LEADER = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\.\.\.)\s+|(?<=[。！？])"
)
_STATEMENT_END = re.compile(rf"{_SENTENCE_END.pattern}|; |,? because |, (?:which|so|since) ")
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|\s[-–—]+\s|\bbut\b")
_NEGATION = re.compile(
    r"\b(?:not|never|no|do(?:es)?n't|dont|avoid|stop|instead of|rather than|over|without)\b",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(
    r"\b(?:always|ever|please|remember|from now on|going forward|in (?:the )?future|make sure"
    r"|(?:in|for|on) this (?:repo|repository|project|codebase)|user|prefers?|wants?)\b",
    re.IGNORECASE,
)

Claim = frozenset[tuple[int, bool]]


def prose_lines(text: str) -> Iterator[str]:
    """The lines outside code fences and block quotations."""
    fenced = False
    for line in text.replace("’", "'").splitlines():
        if _FENCE.match(line):
            fenced ^= line.count("```") < 2
        elif not (fenced or line.lstrip().startswith((">", "|")) or len(line) > LONGEST_LINE):
            yield line


def sentences(line: str) -> list[str]:
    leader = _LEADER.match(line)
    bare = line[leader.end() if leader else 0 :].replace("**", "")
    return [one_line(each) for each in _SENTENCE_END.split(bare) if each.strip()]


def as_sentence(text: str) -> str:
    """With a capital and a full stop. A first word that may be a name in code is left alone."""
    text = text.strip().rstrip(",;:")
    if re.match(r"[a-z']+[ ,]", text) and not re.match(r"(?:p?npm|git|uv|pytest|yarn)\b", text):
        text = text[0].upper() + text[1:]
    return text if text.endswith((*".!。！…",)) else f"{text}."


def opening_of(text: str, length: int) -> str:
    """As much of it as fits, ending where a statement does if one is short enough."""
    if len(text) <= length:
        return text
    for end in reversed(list(_STATEMENT_END.finditer(text[: 2 * length]))):
        opening = text[: end.start()]
        if length // 5 <= len(opening) <= length and not any(opening.count(c) % 2 for c in '`"'):
            return opening
    return text[: length - 1].rsplit(" ", 1)[0] + "…"


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(" ", text.replace("’", "'"))


def claim_of(text: str) -> Claim:
    """Its terms, each with whether it is negated, so that "A, not B" differs from "B, not A"."""
    terms = set()
    for clause in _CLAUSE_END.split(without_emphasis(text)):
        asserted, *denied = _NEGATION.split(clause)
        terms |= {(term, False) for term in telling_terms(asserted)}
        terms |= {(term, True) for term in telling_terms(" ".join(denied))}
    return frozenset(terms)


def are_opposed(one: Claim, other: Claim) -> bool:
    """Whether they have the same terms, and one asserts a term that the other denies."""
    same_terms = {term for term, _ in one} == {term for term, _ in other}
    return same_terms and any((term, not negated) in other - one for term, negated in one - other)


def share_within(text: str, other: str) -> float:
    """The share of a text's terms that the other holds too."""
    terms = set(telling_terms(text))
    return len(terms & set(telling_terms(other))) / len(terms) if terms else 0
