"""Long memories: their ends are found, and the line that matched is shown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.search import indexing
from memories.search.analysis import analyse_query
from memories.search.excerpts import excerpt

RULES = "".join(
    f"- Module {n} keeps its functions short, and its imports sorted.\n" for n in range(40)
)


def test_the_line_that_matched_is_the_excerpt(store):
    store.add(f"{RULES}- Never delete invoice rows: void them.\n{RULES}")
    [hit] = store.page("delete the duplicate invoice rows").hits
    assert hit.excerpt(80).startswith("…- Never delete invoice rows: void them.")


@pytest.mark.model
@pytest.mark.slow
def test_the_end_of_a_long_memory_is_found_by_meaning_and_once(store, facts, model):
    store.save(facts)
    long = store.add(
        f"{RULES}\n# Returns\nCustomers get their money back in a week.", title="Notes"
    )
    assert long.content not in store.find("refund policy for buyers")

    assert (indexing.split_next(), indexing.split_next()) == (1, 0)

    hit = store.page("refund policy for buyers").hits[0]
    assert (hit.memory, "money back" in hit.excerpt(100)) == (long, True)
    assert store.find("functions short").count(long.content) == 1


@given(
    st.lists(st.sampled_from(["plain ", "text. ", "\n", "x" * 70, "界。"]), max_size=60),
    st.integers(0, 60),
    st.integers(60, 200),
)
def test_an_excerpt_fits_is_verbatim_and_holds_the_word(pieces, place, length):
    text = "".join([*pieces[:place], " kiwi ", *pieces[place:]])
    cut = excerpt(text, dict.fromkeys(analyse_query("kiwi").terms, 1.0), length)
    assert len(cut) <= length
    assert cut.strip("…") in text
    assert "kiwi" in cut
