import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories import limits
from memories.access import ActorKind
from memories.errors import Forbidden, InvalidInput
from memories.search.query import Query, search_memories

FOUND_BY = {
    "Call parseHttpDate on the header": ["parseHttpDate", "parse_http_date", "http date"],
    "retry_count stops at 3": ["retry_count", "retryCount", "retry", "RETRY_COUNT"],
    "The bug sat in src/billing/vat.py": ["src/billing/vat.py", "vat.py", "src\\billing\\vat.py"],
    "Logs go to C:\\Temp\\shop.log": ["C:\\Temp\\shop.log", "temp"],
    "We moved to github": ["GitHub"],
    "XMLReader chokes on entities": ["xml reader", "entity", "choking"],
    "数据库连接池的上限是二十": ["连接池", "上限", "池", "连接池的上限是多少"],
    "デプロイの前にテストを実行する": ["テスト", "ﾃｽﾄ", "実行"],
    "배포하기 전에 백업하세요": ["백업", "배포", unicodedata.normalize("NFD", "배포")],
    "Le café de São Paulo": ["cafe", "CAFÉ", "sao", unicodedata.normalize("NFD", "café")],
    "A naive facade near Lodz": ["naïve", "façade", "Łódź"],
    "Сервер перезапускается ночью": ["сервер", "НОЧЬЮ"],
    "She wrote the scheduler's tests": ["who writes tests for the scheduler on weekends?"],
    "To be or not to be": ["to be or not to be"],
    "Mark launches with 🚀": ["🚀"],
}


def test_text_is_found_by_its_words_and_their_parts(store):
    store.save(FOUND_BY)
    expected = {query: [content] for content, queries in FOUND_BY.items() for query in queries}
    assert {query: store.find(query, limit=1) for query in expected} == expected


def test_a_whole_identifier_beats_its_scattered_parts(store):
    store.save(["Set max_retry_count in the worker", "Count each retry, up to the max"])
    assert store.find("max_retry_count")[0] == "Set max_retry_count in the worker"


def test_titles_tags_and_topic_keys_are_searched(store):
    store.add("It is blue", title="Logo", tags=["branding"], topic_key="design/palette")
    assert [store.find(word) for word in ("logo", "branding", "palette")] == [["It is blue"]] * 3


AWKWARD = ['"', "a AND (b OR", "NEAR(", "*", "\0", "\ud83d", "%_", "\\", "99 May 0000", "\u200d"]
ANY_TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(st.characters()), max_size=4).map(" ".join)


def test_no_query_raises(store, facts):
    store.save(facts)

    @given(ANY_TEXT, st.sampled_from(["text", "entity", "tag", "topic_key"]), st.booleans())
    def check(text, field, strict):
        query = Query(**{"text": "the API"} | {field: text}, strict=strict, explain=True)
        for hit in search_memories(store.actor, [store.project], query).hits:
            assert hit.score is None or 0 <= hit.relevance <= 1

    check()


def test_whatever_is_saved_can_be_found_by_its_own_text(store):
    @given(st.text(st.characters(exclude_categories=["Cs", "Cc", "Cf", "M", "Z"]), min_size=1))
    def check(content):
        memory = store.add(content)
        assert memory in [hit.memory for hit in store.page(memory.content, limit=200).hits]

    check()


def test_filters_narrow_ranked_searches_and_listings_alike(store):
    store.add("deploy with helm", topic_key="deploy", tags=["ops"])
    store.add("deploy with argo", topic_key="deploy", tags=["ops", "gitops"])
    store.add("deploy on Mondays", type="feedback")
    cases = [
        ({}, {"deploy with argo", "deploy on Mondays"}),
        ({"type": "feedback"}, {"deploy on Mondays"}),
        ({"tag": "ops"}, {"deploy with argo"}),
        ({"tag": "op"}, set()),
        ({"topic_key": "deploy"}, {"deploy with argo", "deploy with helm"}),
        ({"status": "superseded"}, {"deploy with helm"}),
        ({"status": "archived"}, set()),
    ]
    for options, expected in cases:
        assert set(store.find("deploy", **options)) == set(store.find(**options)) == expected


def test_an_entity_is_looked_up_exactly_and_newest_first(store, other_store):
    store.save(["src/a/b.py is generated", "Élan reads src/a/b.py", "src/a/c.py is not"])
    other_store.add("src/a/b.py elsewhere")
    assert store.find(entity=" src/a/b.py ") == ["Élan reads src/a/b.py", "src/a/b.py is generated"]
    assert store.find(entity="src/a/b.py", offset=1) == ["src/a/b.py is generated"]
    assert store.find("éLAN", entity="src/a/b.py") == ["Élan reads src/a/b.py"]
    missing = store.page(entity="b.py")
    assert (missing.hits, missing.via_entity, missing.entity_index_draining) == ([], True, False)
    store.project.memories.update(entities_version=0)
    assert store.page(entity="b.py").entity_index_draining


def test_bad_arguments_are_refused_by_name(store):
    too_long = "word " * limits.QUERY
    for name, options in {
        "type": {"type": "opinion"},
        "status": {"status": "gone"},
        "offset": {"offset": -1},
        "query": {"text": too_long},
    }.items():
        with pytest.raises(InvalidInput, match=name):
            store.page(**options)
    store.add("A word")
    assert store.find(too_long, strict=True) == ["A word"]
    assert store.find(offset=10**30) == []


def test_a_project_out_of_reach_is_refused(store, other_project):
    outsider = replace(store.actor, kind=ActorKind.AGENT, project_ids=frozenset([other_project.id]))
    with pytest.raises(Forbidden):
        search_memories(outsider, [other_project, store.project], Query("anything"))
