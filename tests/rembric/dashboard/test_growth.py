"""Pages about a few memories must not read all the others."""

import pytest
from django.db import connection

from memories.saving import Draft, save_memories


def steps_for(visitor, path):
    """SQLite's instructions, which unlike a time are the same in every run."""
    steps = []
    visitor.client.get(path)
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        assert visitor.client.get(path).status_code == 200
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(steps)


@pytest.mark.model
@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's own instructions.")
def test_the_work_does_not_grow_with_the_memories(visitor, operator, project, settings):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    paths = ["/dashboard/lessons", "/dashboard/lessons?origin=saved", "/dashboard/health"]
    before = {path: steps_for(visitor, path) for path in paths}
    drafts = [Draft(type="project", title=f"Fact {n}", content=f"Fact {n}") for n in range(100)]
    save_memories(operator, project, drafts)

    growth = {path: steps_for(visitor, path) - before[path] for path in paths}
    assert max(growth.values()) < len(drafts), growth
