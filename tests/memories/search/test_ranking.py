import random
from datetime import UTC, datetime, timedelta

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories import clock
from memories.judgments.confirmations import confirm_memories
from memories.lifecycle import stamp
from memories.projects import create_project
from memories.search.query import Query, search_memories
from memories.transactions import writing_to
from oauth.models import Principal
from sessions_app.models import Session
from tests.memories.search.conftest import Store

TWINS = ["The cache lives in redis", "The cache lives in memcached"]


def change(memory, **fields):
    with writing_to(memory.project) as revision:
        stamp(memory, revision, **fields)


def test_standing_settles_a_tie(store):
    older, newer = (store.add(text) for text in TWINS)
    assert store.find("cache")[0] == newer.content
    change(older, usefulness=0.5)
    assert store.find("cache")[0] == older.content
    confirm_memories(store.actor, store.project, [newer.id])
    change(older, usefulness=0)
    change(newer, usefulness=-0.1)
    assert store.find("cache")[0] == newer.content
    change(newer, review_after=clock.now() - timedelta(days=1))
    assert store.find("cache")[0] == older.content
    confirm_memories(store.actor, store.project, [older.id], "refute", "It moved.")
    assert store.find("cache") == [newer.content, older.content]


def test_a_recent_fact_beats_an_old_one_saved_later(store):
    store.add(TWINS[0])
    store.add(TWINS[1], occurred_at=clock.now() - timedelta(days=400))
    assert store.find("cache") == TWINS


def test_popularity_never_beats_relevance(store, facts):
    store.save(facts)
    popular = store.add("The invoice template is in the repository")
    exact = store.add(
        "The invoice total is rounded up", occurred_at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    change(popular, usefulness=1, confirmation_count=1000)
    change(exact, usefulness=-1)
    first, second = store.page("invoice total").hits
    assert (first.memory, second.memory) == (exact, popular)
    assert first.boost < 0 < second.boost < second.keyword / 8
    assert first.score == pytest.approx(first.keyword + first.vector + first.context + first.boost)
    assert first.relevance > second.relevance


def test_a_time_in_the_query_prefers_what_occurred_then(store):
    store.add("Outage from a full disk", occurred_at=datetime(2024, 5, 10, tzinfo=UTC))
    store.add("Outage from a bad certificate", occurred_at=clock.now() - timedelta(days=1))
    store.add("Outage from an expired domain", occurred_at=datetime(2024, 9, 10, tzinfo=UTC))
    assert "disk" in store.find("the outage in May 2024")[0]
    assert "domain" in store.find("outage on 2024-09-10")[0]
    assert store.find("what happened yesterday?") == ["Outage from a bad certificate"]
    assert store.find("the weather yesterday") == []


def test_a_match_lifts_its_neighbour_in_the_session_but_not_past_itself(store, administrator):
    principal = Principal.objects.create(person=administrator, name="agent")
    one, two = (Session.objects.create(principal=principal, project=store.project) for _ in "12")
    store.add("Why is the nightly export slow?", session_id=one.id)
    store.add("The export uses commas", session_id=two.id)
    store.add("The export lacks an index on its large table", session_id=one.id)
    page = store.page("nightly export", explain=True)
    leader, answer, stranger = page.hits + page.cut
    assert "index" in answer.memory.content
    assert leader.context == stranger.context == 0 < answer.context


def test_saves_without_a_session_are_neighbours_only_within_one_sitting(store):
    store.add("Why is the nightly export slow?")
    store.add("The export lacks an index")
    later = store.add("The export uses commas")
    store.project.memories.filter(id=later.id).update(created_at=clock.now() + timedelta(hours=1))
    page = store.page("nightly export", explain=True)
    assert [hit.context > 0 for hit in page.hits + page.cut] == [False, True, False]


def random_notes(count):
    words = [f"{a}{b}x" for a in "bcdfg" for b in "aeiou"]
    choose = random.Random(1).sample
    return [" ".join([*choose(words, 4), str(number)]) for number in range(count)]


def test_pages_of_any_size_add_up_to_the_same_list(store, settings):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    store.save(random_notes(450))

    @given(st.sampled_from(["bax", "bax cex dix", None]), st.integers(7, 40))
    @hypothesis.settings(max_examples=15)
    def check(text, size):
        paged = [
            found for at in range(0, 60, size) for found in store.find(text, limit=size, offset=at)
        ]
        assert len(paged) >= 60
        assert paged == store.find(text, limit=len(paged))

    check()
    assert store.find("bax", offset=1000) == store.find("unheard") == []


def test_several_projects_rank_as_one_would(store, other_store, facts):
    whole = Store(store.actor, create_project(store.actor, "whole"))
    empty = create_project(store.actor, "empty")
    whole.save(facts)
    store.save(facts[:3])
    other_store.save(facts[3:])
    query = Query("run the API for a product in minutes", limit=20, explain=True)

    def shares(*projects):
        page = search_memories(store.actor, projects, query)
        return {hit.memory.content: (hit.keyword, hit.relevance) for hit in page.hits + page.cut}

    apart = shares(store.project, empty, other_store.project)
    assert len(apart) > 5
    assert {k: v for k, v in apart.items() if v[0]} == {
        k: v for k, v in shares(whole.project).items() if v[0]
    }


def test_another_project_does_not_change_a_score(store, other_store, facts):
    store.save(facts)
    before = store.page("API key").hits
    other_store.save([f"API key number {number}" for number in range(5)])
    other_store.page("API key")
    assert store.page("API key").hits == before


@pytest.mark.model
def test_meaning_is_found_without_a_shared_word(store, facts):
    store.save(facts)
    first = store.page("where do we keep photos of merchandise?").hits[0]
    assert "images" in first.memory.content
    assert first.keyword == 0 < first.vector


@pytest.mark.model
def test_a_session_of_unrelated_notes_lifts_none_of_them(store, facts):
    store.save(facts)
    page = store.page("Stripe webhook signature", explain=True, limit=20)
    assert max(hit.context for hit in page.hits + page.cut) < page.hits[0].score / 10
