"""Measures what no tool shows. It runs beside the server, with Django set up."""

from memories.access import system_actor
from memories.models import IndexEntry, Project
from memories.search import embedding, index
from memories.search.query import Query, search_memories
from sessions_app.recall.request import Asking, RecallRequest
from sessions_app.recall.selection import Selection


def count_matches(batches: list[list[tuple[str, str]]]) -> list[list[int]]:
    """Asks each project each text, as the prompt hook does."""
    embedding.load()
    actor, projects = system_actor("benchmark"), Project.objects.in_bulk(field_name="slug")

    def count(slug: str, text: str) -> int:
        asking = Asking(actor, [projects[slug]], RecallRequest(moment="prompt", text=text))
        return len(Selection(asking, asking.request.limit).hits)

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
