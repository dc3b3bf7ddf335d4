import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from memories.governance.quotes import folded, holds, spellings, without


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("Tom Lee", "TOM LEE, tom-lee, tom_lee.md, byTomLee", "?, ?, ?.md, by?"),
        ("Tom Lee", "# ask Tom\r\n# Lee, or Tom ⏎ Lee", "# ask ?, or ?"),
        ("Tom Lee", r'"a\nTom\nLee" 是Tom Lee的', r'"a\n?" 是?的'),
        ("José", "JOSE and Jose\u0301", "? and ?"),
        ("Иван Петров", "ИВАН\nПЕТРОВ, ivan-petrov", "?, ?"),
        ("张伟的密码", "这是张伟\n的密码。", "这是?。"),
        ("a1B2c3D4e5F6g7H8", "key=xa1B2c3D4\ne5F6g7H8;", "key=x?;"),
        ("notes-2024", r"C:\notes-2024", r"C:\?"),
        ("--the old flag.", "Use --the old flag.", "Use ?"),
    ],
)
def test_a_phrase_is_found_however_it_is_spelled(phrase, text, expected):
    assert without(text, spellings(phrase)) == expected.replace("?", "[erased]")


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("Tom Lee", "an atom leeway, Tom Leeds"),
        ("nowhere", "now here"),
        ("10.0.1.25", "10.0.12.5 and 110.0.1.25"),
        ("Иван", "диван"),
        ("erased", "[erased]"),
        ("하나", "하난"),
    ],
)
def test_what_only_looks_like_it_stays(phrase, text):
    assert not holds(text, spellings(phrase, 8))


@given(st.text(), st.text(min_size=4), st.text())
def test_a_phrase_between_spaces_is_always_found(before, phrase, after):
    assume(len(folded(phrase)) >= 4)
    value = {"key": [f"{before} {phrase} {after}"]}
    assert holds(value, spellings(phrase, 8))
    assert without(value, spellings(phrase, 8)) != value
