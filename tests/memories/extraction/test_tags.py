import re

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from memories.errors import InvalidInput
from memories.extraction.tags import normalise_tags


def test_tags_are_spelled_one_way_and_kept_once():
    tags = ["Café au_lait", r"a.b/c\d", "ＡＰＩ", "api", "C++", "don't", "Привет", "--x--y"]
    assert normalise_tags(tags) == ["cafe-au-lait", "a-b-c-d", "api", "c", "dont", "privet", "x-y"]


def test_a_secret_does_not_survive():
    assert normalise_tags(["gh" + "p_" + "aB3x" * 9, "a<private>b"]) == ["redacted", "a-redacted"]


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        (["!?"], "no letter"),
        ([" "], "blank"),
        (["a" * 101], "limit is 100"),
        (["庄" * 50], "in ASCII"),
        (["a"] * 65, "limit is 64"),
    ],
)
def test_a_bad_tag_is_refused_with_its_cause(tags, cause):
    with pytest.raises(InvalidInput, match=cause):
        normalise_tags(tags)


@given(st.text(min_size=1, max_size=12))
def test_a_normalised_tag_is_kebab_case_and_stays_as_it_is(tag):
    try:
        [spelled] = normalise_tags([tag])
    except InvalidInput:
        reject()
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", spelled)
    assert normalise_tags([spelled]) == [spelled]
