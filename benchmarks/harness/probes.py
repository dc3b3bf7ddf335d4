"""Measures what no tool shows. It runs beside the server, with Django set up."""

from memories.access import system_actor
from memories.models import IndexEntry, Project
from memories.search import embedding, index
from memories.search.query import Query, search_memories


def count_strict_hits(batches: list[list[tuple[str, str]]]) -> list[list[int]]:
    """Asks each project each text as the prompt hook does, without the hook's own rules."""
    embedding.load()
    actor, projects = system_actor("benchmark"), Project.objects.in_bulk(field_name="slug")

    def count(slug: str, text: str) -> int:
        return len(search_memories(actor, [projects[slug]], Query(text, strict=True)).hits)

    return [[count(slug, text) for slug, text in batch] for batch in batches]


def peak_index_megabytes(text: str) -> float:
    embedding.load()
    sizes = []
    for project in Project.objects.all():
        search_memories(system_actor("benchmark"), [project], Query(text))
        sizes.append(index.usage().bytes)
    return max(sizes) / 2**20


def count_unembedded() -> int:
    return IndexEntry.objects.filter(vector=None).count()
