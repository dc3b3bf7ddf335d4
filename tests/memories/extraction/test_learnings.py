import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.extraction.learnings import derive_title, extract_learnings


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("- a\nKey Learnings\n#### Key Learnings\n- b", None),
        ("## Key Learnings", []),
        ("- no\n### KEY learnings:\n- a\n* b\n12. c\n-d\n## Next\n- no", ["a", "b", "c"]),
        ("\ufeff## **Key Learnings**\r\n\r\n- a\r\n  b\r\n", ["a\nb"]),
        ("## Key Learnings\n- a\n  - b\n\n  c\n- d\nThanks.\n  no", ["a\n- b\n\nc", "d"]),
        ("## Key Learnings\n  - a\n  - b\n* * *\n-\n", ["a", "b"]),
        ("## Key Learnings\n- a\n```\n## x\n- y\n```\n- b", ["a\n```\n## x\n- y\n```", "b"]),
    ],
)
def test_items(text, items):
    assert extract_learnings(text) == items


@given(
    st.lists(st.text("abc é#1.", max_size=20).map("x{}x".format)), st.sampled_from(["\n", "\r\n"])
)
def test_every_item_written_is_read_back(items, newline):
    assert (
        extract_learnings(newline.join(["## Key Learnings", *(f"- {i}" for i in items)])) == items
    )


@pytest.mark.parametrize(
    ("content", "title"),
    [
        ("\n ## `Use   WAL\r\nmore", "Use WAL"),
        ("```\nmake test", "``` make test"),
        ("é" * 200, "é" * 100),
        ("x" * 85 + " gh" + "p_" + "aB3x" * 9, "x" * 85 + " [REDACTED:gith"),
    ],
    ids=range(4),
)
def test_titles(content, title):
    assert derive_title(content) == title
