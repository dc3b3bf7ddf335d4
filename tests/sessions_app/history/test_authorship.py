import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.prompts.authorship import Origin, authorship_of

COMMAND = "<command-name>/review</command-name>\n<command-args>the cart</command-args>"


@pytest.mark.parametrize(
    ("prompt", "origin", "text"),
    [
        ("Why is the cart slow?", Origin.PERSON, "Why is the cart slow?"),
        ("/etc/hosts is wrong", Origin.PERSON, "/etc/hosts is wrong"),
        ("<div>x</div> is not centred", Origin.PERSON, "<div>x</div> is not centred"),
        ("<my-cart></my-cart> is blank", Origin.PERSON, "<my-cart></my-cart> is blank"),
        ("<ide_selection>a.py</ide_selection>\nRename it", Origin.PERSON, "Rename it"),
        ("/review the cart", Origin.COMMAND, "the cart"),
        (COMMAND, Origin.COMMAND, "the cart"),
        ("Implement the following plan:\n\n# Cart", Origin.PLAN, "# Cart"),
        (
            "<task-notification><task-id>7</task-id><summary>Built</summary></task-notification>",
            Origin.NOTIFICATION,
            "Built",
        ),
        ('<teammate-message teammate_id="qa">Passed</teammate-message>', Origin.AGENT, "Passed"),
        (
            "This session is being continued from a previous conversation.\nSummary: cart",
            Origin.COMPACTION,
            "Summary: cart",
        ),
    ],
)
def test_who_wrote_a_prompt(prompt, origin, text):
    assert authorship_of(prompt)[:2] == (origin, text)


@pytest.mark.parametrize("prompt", ["yes", "/commit", "ok, go ahead", ""])
def test_filler_has_no_subject(prompt):
    assert authorship_of(prompt).is_filler


@given(st.lists(st.sampled_from(["<a-b>", "</a-b>", "<command-name>", "/x", " ", "<", "é", "\n"])))
def test_no_prompt_raises_or_grows(pieces):
    prompt = "".join(pieces)
    assert len(authorship_of(prompt).text) <= len(prompt)
