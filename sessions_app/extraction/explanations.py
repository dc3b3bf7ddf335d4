"""The sentence in which a reply says why something had failed."""

import re

from memories.search.analysis import telling_terms
from sessions_app.extraction import prose, trust
from sessions_app.extraction.episodes import Episode
from sessions_app.extraction.fixes import Failure, Sequel

EXPLANATION_LENGTH = 300
_FEWEST_TERMS = 5

_NAMES_A_CAUSE = re.compile(
    r"\b(?:because|caused by|root cause|due to|turn(?:s|ed) out"
    r"|the (?:\w+ )?(?:cause|reason|problem|issue|bug) (?:was|is)"
    r"|only (?:\w+ ){0,4}(?:if|when|after|with)|porque|parce qu\w+|weil|perché|потому что)\b"
    r"|因为|原因|ため|때문",
    re.IGNORECASE,
)
_NO_CURE = re.compile(
    r"\b(?:typo|flak[ey]\w*|transient|unrelated|skipped|disabled|for now|not sure)\b", re.IGNORECASE
)


def explanation_of(failure: Failure, sequel: Sequel, turn: Episode, sources: trust.Sources) -> str:
    """Empty unless a sentence names a cause, and is about what failed or what was done."""
    if _NO_CURE.search(turn.reply):
        return ""
    subject = {*telling_terms(f"{failure.command} {failure.error} {' '.join(sequel.remedy)}")}
    # An edit may be all that the turn was for, and then the prompt names the subject too.
    subject.update(telling_terms(turn.prompt[: prose.LONGEST_LINE]) if sequel.files else ())
    subject -= set(telling_terms("test fail error run fix"))
    for line in prose.prose_lines(turn.reply):
        for sentence in prose.sentences(line):
            terms = set(telling_terms(sentence))
            is_whole = len(sentence) <= EXPLANATION_LENGTH and not sentence.endswith(("?", ":"))
            is_apt = len(terms) >= _FEWEST_TERMS and terms & subject
            if is_whole and is_apt and _NAMES_A_CAUSE.search(sentence):
                is_own = not sources.taint(sentence, except_for=failure.error)
                return prose.as_sentence(sentence) if is_own else ""
    return ""
