"""What a prompt is about, if anything. Most only move a conversation along."""

import re
from dataclasses import dataclass
from functools import cache

from memories.search.chatter import subject_terms
from sessions_app.prompts.authorship import authorship_of

# Many links share most of their words, and none of them says what the text is about.
_LINK = re.compile(r"https?://[^\s<>)\]]+")
# The routine around a change, which every session has and which says nothing of its subject.
_ROUTINE = """
    amend approve branch build bump changelog checkout ci clean cleanup comment commit conflict
    deploy draft fetch format git github lint main master merge patch pr prs publish pull push
    rebase release remote repo repository request revert review squash stash status sync tag test
    version worktree
"""
_GENERAL = """
    add address anything change check create delete docs documentation ensure everything fail
    feature file fix local need new open run something switch update verify
"""
_SUBJECT_PER_CHORE = 0.75  # With no more words of a subject for each of routine, it is a chore.

_LONGEST_CATCHING_UP = 120
_CATCHING_UP = re.compile(
    r"\b(?:where (?:were we|was i|are we|did (?:we|i) (?:stop|leave off))"
    r"|where (?:we|i) left off|what (?:were we|was i) (?:doing|working on)|catch me up)\b",
    re.IGNORECASE,
)
_PICKING_UP = re.compile(
    r"\b(?:pick(?:ing)? (?:back )?up|resume|(?:get|go|come)? ?back to|carry on with|continue)"
    r"(?: work(?:ing)?)?(?: on| with)? (?:the|that|our|my|\w+day's) (?P<topic>[^.,;!?\n]{2,60}?)"
    r"(?: (?:thing|stuff|work|thread|session)\b| from \b|[.,;!?\n]|$)",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(?:again|anymore|earlier|no longer|previous(?:ly)?|recent(?:ly)?|remember|same|similar"
    r"|used to|yesterday|last (?:time|session|week)|i thought"
    r"|we (?:added|decided|did|discussed|had|removed|used|were))\b",
    re.IGNORECASE,
)
_OPENING = 600


@dataclass(frozen=True)
class Subject:
    """`words` counts those that name a subject, and `routine` holds the terms that name chores."""

    text: str
    words: int = 0
    routine: frozenset[int] = frozenset()
    is_by_program: bool = False

    @property
    def is_searched(self) -> bool:
        return self.words > _SUBJECT_PER_CHORE * len(self.routine)

    @property
    def is_chore(self) -> bool:
        return bool(self.routine) and not self.is_searched

    @property
    def looks_back(self) -> bool:
        return _PAST.search(self.text, 0, _OPENING) is not None


def subject_of(prompt: str) -> Subject:
    authored = authorship_of(prompt)
    if not authored.is_request:
        return Subject("", is_by_program=True)
    text = without_links(authored.text).strip()
    routine, general = _vocabulary()
    terms = subject_terms(text)
    named = routine & (terms or subject_terms(authored.command))
    return Subject(text or authored.command, len(terms - routine - general), named)


def is_filler(prompt: str) -> bool:
    """It does not say what the person wanted done, for want of a subject or of a person."""
    authored = authorship_of(prompt)
    return authored.is_filler or not authored.is_request


def asks_to_catch_up(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_CATCHING_UP and _CATCHING_UP.search(prompt) is not None


def topic_picked_up(prompt: str) -> str:
    """The "since" of "lets pick up the since thing"."""
    found = _PICKING_UP.search(prompt) if len(prompt) <= _LONGEST_CATCHING_UP else None
    return found["topic"] if found else ""


@cache
def _vocabulary() -> tuple[frozenset[int], frozenset[int]]:
    return frozenset(subject_terms(_ROUTINE)), frozenset(subject_terms(_GENERAL))


def without_links(text: str) -> str:
    return _LINK.sub(" ", text)
