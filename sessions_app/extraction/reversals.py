"""Whether a new rule turns an older one around."""

import re

from memories.search.analysis import telling_terms
from sessions_app.extraction import prose

# Search passes over most of these words, and a rule hangs on them.
_OPPOSITES = [
    set(pair.split("/"))
    for pair in [
        "before/after",
        "on/off",
        "with/without",
        "above/below",
        "up/down",
        "first/last",
        "to/from",
        "inside/outside",
        "enable/disable",
        "enabled/disabled",
        "include/exclude",
        "allow/forbid",
        "true/false",
        "public/private",
    ]
]
_TURNING = set().union(*_OPPOSITES)
_DIRECTION = re.compile(r"\b(?:into|onto|to|from|before|after|than)\b")
_CIRCUMSTANCE = re.compile(
    r"\b(?:before|after|when(?:ever)?|while|if|unless|in|into|for|on|to|from|under|inside)\b"
)
_NOW = re.compile(r"\b(?:now|any ?more|instead(?! of))\b")


def reverses(new: str, old: str) -> bool:
    new, old = (_NOW.sub(" ", prose.without_emphasis(text).casefold()) for text in (new, old))
    return (
        prose.are_opposed(prose.claim_of(new), prose.claim_of(old))
        or _exchanges_a_word(new, old)
        or _exchanges_sides(new, old)
        or _drops_its_choice(new, old)
    )


def order_of(rule: str) -> list[object]:
    """What tells a rule from its reverse, where the two have the same terms."""
    rule = prose.without_emphasis(rule).casefold()
    sides = _sides(rule)
    return [*sorted(_TURNING.intersection(_words(rule))), *(sides if len(sides) > 1 else ())]


def _exchanges_a_word(new: str, old: str) -> bool:
    """As "after the deploy" does "before the deploy", and "at 100 columns" does "at 80"."""
    mine, theirs = (set(_words(text)) for text in (new, old))
    for gone in theirs - mine:
        for come in mine - theirs:
            if {gone, come} in _OPPOSITES or (gone.isdigit() and come.isdigit()):
                restored = re.sub(rf"\b{come}\b", gone, new)
                if prose.claim_of(restored) == prose.claim_of(old):
                    return True
    return False


def _exchanges_sides(new: str, old: str) -> bool:
    """As "merge the release branch into main" does "merge main into the release branch"."""
    same_words = prose.claim_of(new) == prose.claim_of(old)
    if not same_words or _DIRECTION.findall(new) != _DIRECTION.findall(old):
        return False
    mine, theirs = (set(_sides(text)[0]) for text in (new, old))
    # With nothing before the word, a clause has only been moved to the front.
    return bool(mine - theirs and theirs - mine)


def _drops_its_choice(new: str, old: str) -> bool:
    """As "we use ruff, not black" does "run black before you commit"."""
    claim, earlier = prose.claim_of(new), prose.claim_of(old)
    denied = {term for term, negated in claim if negated}
    chosen = {term for term, negated in claim if not negated}
    choice = prose.claim_of(_CIRCUMSTANCE.split(old)[0])
    # A rule for some places alone is an exception, and leaves the general one standing.
    _, *circumstances = _CIRCUMSTANCE.split(new)
    narrows = set(telling_terms(" ".join(circumstances))) - {term for term, _ in earlier}
    return bool(denied and chosen and not narrows) and {(t, False) for t in denied} <= choice


def _sides(rule: str) -> list[list[int]]:
    return [sorted(set(telling_terms(side))) for side in _DIRECTION.split(rule)]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
