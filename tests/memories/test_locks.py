"""Projects are locked all at once and in order. Any other way fails the test that reaches it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from memories import journal
from memories.governance.curation import move_memories
from memories.saving import Draft, save_memory
from memories.transactions import LockOrderWarning, writing, writing_to, writing_to_all


def test_a_second_lock_is_refused_in_either_order(project, other_project):
    for first, second in ((project, other_project), (other_project, project)):
        with pytest.raises(LockOrderWarning), writing_to(first), writing_to(second):
            pass


def test_a_lock_counts_until_its_transaction_ends(project, other_project):
    with writing():
        with writing_to(project):
            pass
        with pytest.raises(LockOrderWarning), writing_to_all([project, other_project]):
            pass
    with writing_to(other_project) as revision:
        assert revision == 1


def test_several_are_locked_in_the_order_of_their_ids(project, other_project):
    with CaptureQueriesContext(connection) as queries, writing_to_all([other_project, project]):
        pass
    locked = re.findall(r"project_id = '(\w+)'", " ".join(each["sql"] for each in queries))
    assert locked == sorted([project.id, other_project.id])


def test_nothing_else_takes_the_lock():
    root = Path(__file__).parents[2]
    sources = (
        p
        for app in ("memories", "oauth", "sessions_app", "rembric")
        for p in (root / app).rglob("*.py")
    )
    raising = re.compile(
        r"revision = revision \+|F\(.revision.\) \+|ProjectCounter.*select_for_update"
    )
    assert [path.name for path in sources if raising.search(path.read_text())] == [
        "transactions.py"
    ]


@pytest.mark.slow
def test_moves_and_their_undos_cross_without_a_deadlock(operator, project, other_project):
    start = threading.Barrier(2)

    def shuttle(source, target):
        try:
            draft = Draft(type="project", title=source.slug, content=source.slug)
            memory = save_memory(operator, source, draft).memory
            start.wait()
            for _ in range(15):
                journal.undo(operator, move_memories(operator, source, [memory.id], target))
        finally:
            connections.close_all()

    with ThreadPoolExecutor() as pool:
        list(pool.map(shuttle, (project, other_project), (other_project, project)))
    for each in (project, other_project):
        assert each.memories.active().get().title == each.slug
