import pytest

FOREIGN = "How long should sourdough rise before baking?"


@pytest.fixture(params=["keywords", pytest.param("model", marks=pytest.mark.model)])
def either_way(request):
    """Runs a test without the embedding model, and with it."""


def test_a_small_project_answers_its_topics_and_no_others(store, facts, either_way):
    assert store.page("pnpm").abstained
    for start, end in ((0, 1), (1, 2), (2, 20)):
        store.save(facts[start:end])
        for strict in (False, True):
            assert store.find("should I install with npm or pnpm?", strict=strict)[0] == facts[0]
            page = store.page(FOREIGN, strict=strict)
            assert page.abstained
            assert page.abstain_reason
            assert not page.hits


def test_a_young_project_with_one_subject_recalls_it(store, either_way):
    for count in range(1, 6):
        store.add(f"Webhook signatures verify only against the raw request bytes. Case {count}.")
        prompt = "Why do webhook signatures fail to verify against the request bytes?"
        assert len(store.find(prompt, strict=True)) == count
        assert store.page(FOREIGN, strict=True).abstained


def test_a_memory_with_every_word_is_never_hidden(store, settings, either_way):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    padding = " ".join(f"Paragraph {number} is about gardening." for number in range(400))
    buried = store.add(f"{padding} zq7 quota", title="Gardening")
    store.save(["zq7 zq7 zq7", "quota quota quota", "A quota is a limit"])
    assert buried in [hit.memory for hit in store.page("zq7 quota").hits]


def test_it_is_not_crowded_out_by_many_partial_matches(store, settings):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    buried = store.add("alpha beta " + "padding " * 500)
    store.save([f"{word} " * 5 + str(n) for word in ("alpha", "beta") for n in range(210)])
    assert store.page("alpha beta").hits[0].memory == buried


def test_chatter_recalls_nothing_even_if_a_memory_holds_its_words(store, either_way):
    store.add("When the user says ok, thanks, go ahead and continue")
    for prompt in ("ok, thanks!", "Go ahead", "continue", "👍", ""):
        assert store.page(prompt, strict=True).abstained
    assert store.find("ok, thanks!")


def test_an_identifier_in_a_long_prompt_recalls_its_memory(store, facts, either_way):
    store.save([*facts, "frobnicate_ledger must hold the lock"])
    prompt = (
        "Good morning! Yesterday evening my colleague mentioned something weird, and I have been "
        "puzzling over it on the train. Apparently frobnicate_ledger misbehaves. Any thoughts?"
    )
    assert store.find(prompt, strict=True) == ["frobnicate_ledger must hold the lock"]


@pytest.mark.model
def test_strict_recall_leaves_out_the_weak_matches_that_a_search_shows(store, facts):
    store.save(facts)
    prompt = "Users say that they get logged out all the time. When do our API tokens expire?"
    assert store.find(prompt, strict=True) == ["Access tokens expire after 60 minutes."]
    assert len(store.find(prompt)) > 1


@pytest.mark.model
def test_explaining_shows_what_was_cut(store, facts):
    store.save(facts)
    foreign = store.page(FOREIGN, explain=True)
    assert foreign.abstained
    assert foreign.cut
    assert not store.page(FOREIGN).cut
    own = store.page("Stripe webhook signature", explain=True, limit=20)
    assert own.gate_shortened
    assert not {hit.memory for hit in own.hits} & {hit.memory for hit in own.cut}
    assert own.hits[0].relevance > 2 * foreign.cut[0].relevance


@pytest.mark.model
def test_keywords_pass_the_gate_in_a_language_that_the_model_lacks(store, facts):
    store.save([*facts, "数据库连接池的上限是二十", "部署之前先运行测试"])
    assert store.find("连接池上限")[0] == "数据库连接池的上限是二十"
