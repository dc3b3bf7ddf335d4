import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.errors import InvalidInput
from sessions_app.summary_merge import cut_summary, cut_title, merge_summary, sections


@pytest.mark.parametrize(
    ("stored", "incoming", "merged"),
    [
        (
            "## Goal\nA\n## Files\nx",
            "## goal\nB\n## Notes\nC",
            "## goal\nB\n## Files\nx\n## Notes\nC",
        ),
        ("old", "new", "new"),
        ("old", "## A\n1", "old\n## A\n1"),
        ("## A\n1", "intro\n## B\n2", "intro\n## A\n1\n## B\n2"),
        ("intro\n## A\n1", "\n## A\n2", "intro\n## A\n2"),
        ("## A\n1\n## B\n2", "## A", "## A\n## B\n2"),
        ("## A\n1", "## A\n2\n## B\n3\n## a\n4", "## A\n2\n4\n## B\n3\n"),
        ("## A\n### B\n1\n```\n## B\n```", "## B\n2", "## A\n### B\n1\n```\n## B\n```\n## B\n2"),
        ("## A\r\n1\r\n## B\r\n2\r\n", "## b \r\n3\r\n", "## A\r\n1\r\n## b \r\n3\r\n"),
        ("## A\n1\n## B\n2", "## A\n~~~\nopen", "## A\n~~~\nopen\n~~~\n## B\n2"),
    ],
)
def test_merges(stored, incoming, merged):
    assert merge_summary(stored, incoming) == merged


def test_plain_text_cannot_replace_sections():
    with pytest.raises(InvalidInput, match="has none"):
        merge_summary("## A\n1", "plain")


def test_the_limit_counts_the_merged_characters():
    stored = "## A\n" + "🙂" * 9_989
    assert len(merge_summary(stored, "## B\n")) == 10_000
    with pytest.raises(InvalidInput, match="10,001"):
        merge_summary(stored, "## B\nx")


DOCUMENTS = st.dictionaries(st.sampled_from("ABCDE"), st.text("xé \n", max_size=8), min_size=1)


@given(DOCUMENTS, DOCUMENTS, st.sampled_from(["\n", "\r\n"]))
def test_sent_sections_win_and_omitted_ones_stay(old, new, newline):
    stored, incoming = (
        "\n".join(f"## {name}\n{body}" for name, body in d.items()).replace("\n", newline)
        for d in (old, new)
    )
    found = [(s.name, s.body.split()) for s in sections(merge_summary(stored, incoming))]

    assert found == [(name, body.split()) for name, body in {**old, **new}.items()]
    assert merge_summary(stored, stored) == stored


def test_a_long_summary_keeps_its_end_and_a_long_title_its_start():
    assert cut_summary("a" + "🙂" * 10_000) == "…[truncated]" + "🙂" * 9_988
    assert cut_summary("🙂" * 10_000) == "🙂" * 10_000
    assert cut_title("\ud83d" + "é" * 200) == "\ufffd" + "é" * 99


def test_the_cut_cannot_open_a_private_span():
    assert cut_summary("<private>" + "x" * 20_000 + "</private> end") == "[REDACTED] end"
