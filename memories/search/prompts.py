"""Keyword search of the prompt library, which is small enough to read on each search."""

from collections import Counter

from django.db.models import QuerySet

from memories.models import Prompt
from memories.search.analysis import analyse_query, count_terms
from memories.search.keywords import K1, B, inverse_frequency


def search_prompts(
    prompts: QuerySet[Prompt], text: str | None, limit: int, offset: int = 0
) -> tuple[list[Prompt], int]:
    """A page and the total: best match first, or newest first without a text."""
    prompts = prompts.order_by("-created_at", "-id")
    if not text or not text.strip():
        total = prompts.count()
        return list(prompts[offset : offset + limit]) if offset < total else [], total
    ranked = _rank(prompts, set(analyse_query(text).terms))
    ids = ranked[offset : offset + limit]
    found = prompts.in_bulk(ids)
    return [found[id] for id in ids if id in found], len(ranked)


def _rank(prompts: QuerySet[Prompt], terms: set[int]) -> list[str]:
    lengths: dict[str, int] = {}
    matches: dict[str, dict[int, int]] = {}
    for id, title, content, tags in prompts.values_list("id", "title", "content", "tags"):
        counts, lengths[id] = count_terms(" ".join([title, content, *(tags or [])]))
        if shared := terms & counts.keys():
            matches[id] = {term: counts[term] for term in shared}
    holders = Counter(term for counts in matches.values() for term in counts)
    rarity = {term: inverse_frequency(n, len(lengths)) for term, n in holders.items()}
    mean_length = max(1, sum(lengths.values()) / max(1, len(lengths)))

    def bm25(id: str) -> float:
        damping = K1 * (1 - B + B * lengths[id] / mean_length)
        return sum(rarity[term] * n / (n + damping) for term, n in matches[id].items())

    return sorted(matches, key=bm25, reverse=True)
