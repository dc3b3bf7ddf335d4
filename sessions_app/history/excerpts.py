"""Chooses what to quote of the entries that a search found, so that the reply stays short."""

import re
from collections.abc import Sequence
from functools import lru_cache

from memories.lib.json_bodies import compact_json
from memories.search.analysis import analyse_query
from memories.search.excerpts import excerpt
from memories.search.passages import LENGTH
from rembric_client.text import one_line, snippet
from sessions_app.history.search import Excerpt, Found
from sessions_app.models import Passage
from sessions_app.prompts.authorship import Authored, Origin

ASKED = 160  # Characters of the prompt that go with an exchange's excerpts.
GAP = " […] "

_MOST_PASSAGES = 10
_OF_ENTRY = 0.5  # How far a passage's claim to room comes from its entry's score, not its own.
_BESIDE = 0.85  # A passage gets this share of its neighbour's score, if that is more than its own.

# Beside its score, in the choice of a single passage.
_PROSE = 0.4
_SUBSTANCE = 0.25  # A short closing remark matches well, and says nothing.
_REASON = 0.12
_OPENING = 0.08
_ASKED = {False: 0.8, True: 0.15}  # Less for a plan, which holds the decisions.
REASON = re.compile(
    r"\b(?:because|root cause|the (?:cause|fix|issue|problem|reason)(?: is| was|:)|so that"
    r"|otherwise|instead of|rather than|workaround|on purpose|deliberately|intentional(?:ly)?"
    r"|decided|decision)",
    re.IGNORECASE,
)

_BOLD = re.compile(r"(?<!\S)\*\*(?=[\w`\"\[])([^*\n]+)\*\*")
_OPEN_PARAGRAPH = re.compile(r"(?<=\w)\r?\n\r?\n")
_LAYOUT = re.compile(r"^[ \t]*(?:[|:-][ \t|:-]{2,}$|```\w*$|#{2,6} )|`?─{3,}`?", re.MULTILINE)


def quotes_within(found: Sequence[Found], size: int) -> list[dict[str, str]]:
    """What was asked and each entry's best passage, then the next best of any, in so many bytes."""
    chosen: list[set[int]] = [set() for _ in found]
    quotes = [_quoted(each, set()) for each in found]
    size -= sum(map(_size, quotes))
    claims = []
    for place, each in enumerate(found):
        ranked = sorted(_claims(each), reverse=True)[:_MOST_PASSAGES]
        claims += [(rank == 0, claim, place, at) for rank, (claim, _, at) in enumerate(ranked)]
    for _, _, place, at in sorted(claims, key=lambda claim: claim[:2], reverse=True):
        if len(found[place].passages[at].text) // 2 > size:
            continue
        longer = _quoted(found[place], chosen[place] | {at})
        if (cost := _size(longer) - _size(quotes[place])) <= size:
            chosen[place].add(at)
            quotes[place] = longer
            size -= cost
    return quotes


@lru_cache(maxsize=64)  # Packing a reply tries the same passages many times.
def plain(text: str) -> str:
    """On one line, without Markdown's bold type, rules, fences and heading marks."""
    return one_line(_parted(_LAYOUT.sub("", _BOLD.sub(r"\1", text))))


def best_excerpt(found: Found) -> Excerpt | None:
    """The one passage to quote. What was answered tells more than what was asked."""
    first_reply = next((each for each in found.passages if each.role == Passage.Role.REPLY), None)

    def claim(passage: Excerpt) -> float:
        words = passage.text.split()
        prose = sum(word.strip(".,:;?!").isalpha() for word in words) / max(1, len(words))
        return (
            passage.score
            + _PROSE * prose
            + _SUBSTANCE * min(1, len(passage.text) / LENGTH)
            + _REASON * bool(REASON.search(passage.text))
            + _OPENING * (passage is first_reply)
            - _ASKED[found.entry.origin == Origin.PLAN] * (passage.role == Passage.Role.PROMPT)
        )

    quotable = (each for each in found.passages if each.role != Passage.Role.FILES)
    return max(quotable, key=claim, default=None)


def line_of(found: Found, length: int, passage: Excerpt | None = None) -> str:
    """The words that bear on the query, on one line. Of two such sentences, one with a reason."""
    passage = passage or best_excerpt(found)
    if passage is None:
        return ""
    reasons = analyse_query(" ".join(REASON.findall(passage.text))).terms
    weights = dict.fromkeys(reasons, max(found.weights.values(), default=1) / 2)
    return plain(excerpt(_parted(passage.text), weights | dict(found.weights), length))


def asked_in(found: Found, length: int = ASKED) -> str:
    prompts = (each.text for each in found.passages if each.role == Passage.Role.PROMPT)
    prompt = next(prompts, "")
    if found.entry.origin == Origin.PLAN and length < ASKED:
        prompt = Authored(Origin.PLAN, prompt).title
    return snippet(plain(prompt), length)


def _parted(text: str) -> str:
    """A heading or a commit's subject has no full stop, and would run into what follows."""
    return _OPEN_PARAGRAPH.sub(" ·\n\n", text.strip())


def _claims(found: Found) -> list[tuple[float, int, int]]:
    """Each quotable passage's claim to room, and its place. Of equal ones the earlier wins."""
    scores = [0, *(each.score for each in found.passages), 0]
    claims = []
    for at, passage in enumerate(found.passages):
        is_asked = at == 0 and passage.role == Passage.Role.PROMPT and len(passage.text) <= ASKED
        if passage.role != Passage.Role.FILES and not is_asked:
            own = max(passage.score, _BESIDE * scores[at], _BESIDE * scores[at + 2])
            claims.append((_OF_ENTRY * found.score + (1 - _OF_ENTRY) * own, -at, at))
    return claims


def _quoted(found: Found, chosen: set[int]) -> dict[str, str]:
    """By role, with a mark where passages are left out. A prompt is quoted from its start."""
    passages, quotes = found.passages, {}
    if 0 not in chosen and passages and passages[0].role == Passage.Role.PROMPT:
        quotes[passages[0].role] = asked_in(found)
    for at in sorted(chosen):
        role, text = passages[at].role, plain(passages[at].text)
        follows = at > 0 and passages[at - 1].role == role
        if follows and at - 1 in chosen:
            quotes[role] += f" {text}"
        elif follows or role in quotes:
            quotes[role] = f"{quotes.get(role, '')}{GAP}{text}".lstrip()
        else:
            quotes[role] = text
    return quotes


def _size(quotes: dict[str, str]) -> int:
    return len(compact_json(quotes).encode()) - 1
