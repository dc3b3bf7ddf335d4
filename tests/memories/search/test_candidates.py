import pytest

from memories.lifecycle import archive_memories

RETRIES = "The payment worker retries a failed charge three times."


def named(store, content, **fields):
    [saved] = store.save([content], **fields)
    archive_memories(store.actor, store.project, [saved.memory.id])
    return [(each.candidate.target.content, each.candidate.source) for each in saved.pending]


@pytest.mark.model
def test_repeats_and_contradictions_are_named_but_a_shared_subject_is_not(store, facts):
    assert not any(saved.pending for fact in facts for saved in store.save([fact]))
    repeat = "A failed charge is retried three times by the payment worker."
    assert named(store, repeat) == [(RETRIES, "vec")]
    assert named(store, "The payment worker never retries a failed charge.") == [(RETRIES, "vec")]
    assert named(store, "The payment worker runs in a pod of its own.") == []


def test_without_a_model_shared_words_decide(store, facts):
    store.save(facts)
    contradiction = "The payment worker retries a failed charge five times."
    assert named(store, contradiction) == [(RETRIES, "fts")]
    assert named(store, "The payment worker runs in a pod of its own.") == []


def test_a_few_words_do_not_repeat_a_long_page_that_has_them(store, facts):
    store.add(" ".join(facts))
    assert named(store, "Stripe tokens expire") == []


def test_only_other_active_memories_of_the_project_are_named(store, other_store):
    other_store.add(RETRIES)
    store.add(RETRIES, topic_key="retries")
    assert named(store, f"{RETRIES} Really.", topic_key="retries") == []
    assert named(store, f"{RETRIES} Truly.") == []
