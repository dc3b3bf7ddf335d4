import time
from datetime import timedelta

from memories.access import system_actor
from memories.extraction import entities
from memories.governance.consolidation import consolidate, due_projects, forget_idle_runs
from memories.search import indexing
from memories.search.removals import forget_old_removals
from memories.sweeps import in_batches, sweep


@sweep(every=timedelta(seconds=30))
def embedding_backlog(seconds: float) -> int:
    deadline = time.monotonic() + seconds
    renewed = indexing.embed_backlog(seconds)
    return renewed + in_batches(indexing.split_next, deadline - time.monotonic())


@sweep(every=timedelta(hours=12))
def old_removals(seconds: float) -> int:
    return in_batches(forget_old_removals, seconds)


@sweep(every=timedelta(minutes=30))
def entity_backlog(seconds: float) -> int:
    return entities.scan_backlog(seconds)


@sweep(every=timedelta(hours=1))
def consolidation(seconds: float) -> int:
    deadline = time.monotonic() + seconds

    def next_project() -> int:
        project = due_projects().first()
        if project is None:
            return forget_idle_runs()
        consolidate(system_actor("consolidation"), project, deadline - time.monotonic())
        return 1

    return in_batches(next_project, seconds)
