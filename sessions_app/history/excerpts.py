"""Chooses what to quote of the entries that a search found, so that the reply stays short."""

from collections.abc import Sequence

from memories.bodies import compact_json
from memories.search.excerpts import excerpt
from rembric_client.text import one_line, snippet
from sessions_app.history.search import Excerpt, Found
from sessions_app.models import Passage

ASKED = 120  # Characters of the prompt that go with an exchange's excerpts.
GAP = " […] "

_OF_ENTRY = 0.5  # How far a passage's claim to room comes from its entry's score, not its own.
_BESIDE = 0.8  # A passage gets this share of its neighbour's score, if that is more than its own.


def quotes_within(found: Sequence[Found], size: int) -> list[dict[str, str]]:
    """By role: each entry's best passage, then the next best of any entry, in so many bytes."""
    chosen: list[set[int]] = [set() for _ in found]
    claims = []
    for place, each in enumerate(found):
        ranked = sorted(_claims(each), reverse=True)
        claims += [(rank == 0, claim, place, at) for rank, (claim, _, at) in enumerate(ranked)]
    for _, _, place, at in sorted(claims, key=lambda claim: claim[:2], reverse=True):
        passage = found[place].passages[at]
        cost = len(compact_json({passage.role: GAP + passage.text}).encode())
        if cost <= size:
            chosen[place].add(at)
            size -= cost
    return [_joined(each.passages, ats) for each, ats in zip(found, chosen, strict=True)]


def best_excerpt(found: Found) -> Excerpt | None:
    claims = _claims(found)
    return found.passages[max(claims)[2]] if claims else None


def line_of(found: Found, length: int) -> str:
    """The words that bear on the query, on one line."""
    best = best_excerpt(found)
    return one_line(excerpt(best.text, found.weights, length)) if best else asked_in(found)


def asked_in(found: Found) -> str:
    prompts = (each.text for each in found.passages if each.role == Passage.Role.PROMPT)
    return snippet(one_line(next(prompts, "")), ASKED)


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


def _joined(passages: list[Excerpt], chosen: set[int]) -> dict[str, str]:
    """With a mark where passages are left out."""
    quotes: dict[str, str] = {}
    for at in sorted(chosen):
        role, text = passages[at].role, passages[at].text
        follows = at > 0 and passages[at - 1].role == role
        if follows and at - 1 in chosen:
            quotes[role] += f"\n{text}"
        elif follows or role in quotes:
            quotes[role] = f"{quotes.get(role, '')}{GAP}{text}".lstrip()
        else:
            quotes[role] = text
    return quotes
