import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import numpy as np
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from memories.lifecycle import archive_memories, restore_memories
from memories.models import IndexEntry, Memory
from memories.projects import create_project
from memories.search import index, indexing
from memories.search.columns import best
from memories.search.corpus import WHOLE, Record
from memories.search.entries import pack_terms
from memories.search.records import Memories
from memories.search.scope import Scope
from memories.search.snapshot import NO_ROW, Snapshot
from memories.transactions import writing
from tests.memories.search.conftest import Store


def test_a_search_sees_each_write_at_once(store):
    assert store.find("kiwi") == []
    memory = store.add("kiwi")
    assert store.find("kiwi") == ["kiwi"]
    archive_memories(store.actor, store.project, [memory.id])
    assert (store.find("kiwi"), store.find("kiwi", status="archived")) == ([], ["kiwi"])
    restore_memories(store.actor, store.project, [memory.id])
    assert store.find("kiwi") == ["kiwi"]


def test_a_write_that_is_rolled_back_leaves_no_trace(store):
    store.add("kept kiwi")
    store.find("kiwi")
    with suppress(ZeroDivisionError), writing():
        store.add("lost kiwi")
        assert len(store.find("kiwi")) == 2
        raise ZeroDivisionError
    store.add("late mango")
    assert (store.find("lost"), store.find("mango")) == ([], ["late mango"])
    assert index.usage().rows == 2


def test_parallel_writers_each_find_what_they_saved(store):
    def work(name):
        try:
            texts = [f"{name}{number}x" for number in range(6)]
            return all(store.add(text) and store.find(text) == [text] for text in texts)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, "abcd"))
    store.find("anything")
    assert index.usage().rows == 24


def test_an_index_that_caught_up_ranks_like_one_loaded_afresh(store, facts):
    for fact in facts:
        store.add(fact, topic_key=fact[0])
    before = store.page("the product API runs for minutes", explain=True)
    index.unload()
    assert before.hits
    assert store.page("the product API runs for minutes", explain=True) == before


def test_a_rebuild_forgets_rewritten_text(store):
    memory = store.add("a secret kiwi")
    assert store.find("kiwi")
    Memory.objects.filter(id=memory.id).update(title="mango", content="mango")
    IndexEntry.objects.all().delete()
    indexing.force_rebuild(store.project)
    assert (store.find("kiwi"), store.find("mango")) == ([], ["mango"])


def test_missing_and_outdated_entries_are_searched_and_then_made_again(store):
    first, second = store.add("kiwi one"), store.add("kiwi two")
    IndexEntry.objects.filter(memory=first).delete()
    IndexEntry.objects.filter(memory=second).update(analyser=0, terms=b"")
    index.unload()
    assert len(store.find("kiwi")) == 2
    assert (indexing.embed_backlog(60), indexing.embed_backlog(60)) == (2, 0)
    assert bytes(IndexEntry.objects.get(memory=second).terms) == pack_terms(second)[0]


def test_the_least_recently_used_projects_leave_when_the_budget_is_full(store, settings, facts):
    shelves = [Store(store.actor, create_project(store.actor, slug)) for slug in "abc"]
    for each in shelves:
        each.save(facts[:3])
    index.unload()
    a, b, c = (Memories(each.project.id) for each in shelves)
    [first] = index.current_snapshots([a], None)
    settings.INDEX_MEMORY_MB = 2.5 * first.nbytes / 2**20
    [second] = index.current_snapshots([b], None)
    index.current_snapshots([a], None)
    index.current_snapshots([c], None)
    assert index.usage() == (2, 6, 2 * first.nbytes)
    assert index.current_snapshots([a], None)[0] is first
    assert index.current_snapshots([b], None)[0] is not second
    assert [each.size for each in index.current_snapshots([a, b, c], None)] == [3, 3, 3]
    assert index.usage().projects == 2

    settings.INDEX_MEMORY_MB = 0
    assert shelves[0].find("pnpm") == shelves[1].find("pnpm") == facts[:1]
    assert index.usage().projects == 1


def record(number, session=None, vector=None):
    terms, length = pack_terms(Memory(title="note", content=f"word{number % 3}"))
    return Record(f"{number:026}", WHOLE, session, number, number, vector, terms, length, ())


@given(st.lists(st.sampled_from([None, "a", "b"]), min_size=1, max_size=30), st.randoms())
def test_sessions_are_chained_by_time_in_whatever_order_they_load(sessions, chance):
    records = [record(number, session) for number, session in enumerate(sessions)]
    chance.shuffle(records)
    snapshot, earlier = Snapshot.empty({}), []
    while records:
        count = chance.randint(1, 5)
        snapshot, records = snapshot.updated(records[:count]), records[count:]
        earlier.append((snapshot, snapshot["next"].tolist()))

    def linked(column):
        links = zip(snapshot["created"], snapshot[column], strict=True)
        return {(at, snapshot["created"][row]) for at, row in links if row != NO_ROW}

    chains = [[at for at, each in enumerate(sessions) if each == name] for name in set(sessions)]
    expected = {pair for chain in chains for pair in pairwise(chain)}
    assert linked("next") == expected == {pair[::-1] for pair in linked("previous")}
    assert all(old["next"].tolist() == links for old, links in earlier)


def test_signs_find_the_nearest_vector_among_many():
    codes = np.random.default_rng(0).integers(-127, 128, (9_000, 100), np.int8)
    records = [record(0)._replace(id=str(n), vector=code.tobytes()) for n, code in enumerate(codes)]
    blank = Snapshot.empty({}, dimensions=100)
    scope = Scope([Snapshot.empty({}, dimensions=100).updated([record(1)]), blank.updated(records)])
    for row in (0, 8_999):
        rough = scope.rough_cosines(codes[row].astype(np.float32))
        assert (rough.argmax(), rough[0]) == (row + 1, 0)


@given(st.integers(0, 3_000), st.integers(1, 100), st.integers(2, 10_000))
def test_best_picks_the_largest_positive_values(size, count, spread):
    values = np.array(random.Random(size).choices(range(-1, spread), k=size))
    assert sorted(values[best(values, count)]) == sorted(values[values > 0])[-count:]
