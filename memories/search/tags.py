"""Finds a rare tag through the index. The database could only read every memory."""

from collections.abc import Sequence

import numpy as np

from memories.models import Project
from memories.models.memory import MemoryQuerySet
from memories.search import embedding
from memories.search.entries import tag_term
from memories.search.records import memory_scope

# With more than this, the database soon comes upon enough of them for a page.
MOST_LISTED = 1_000


def with_tag(memories: MemoryQuerySet, projects: Sequence[Project], tag: str) -> MemoryQuerySet:
    """Narrows memories that are all in these projects."""
    scope = memory_scope(projects, embedding.ready_encoder())
    rows = np.flatnonzero(scope.holding(tag_term(tag))).tolist() if scope.size else []
    if len(rows) <= MOST_LISTED:
        memories = memories.filter(id__in=[scope.id_at(row) for row in rows])
    return memories.tagged(tag)
