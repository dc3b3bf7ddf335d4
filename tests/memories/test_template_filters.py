import html
import re

from hypothesis import given
from hypothesis import strategies as st

from memories.templatetags.differences import mark_added, mark_changes, mark_removed
from memories.templatetags.stored_text import exact, sections


def test_characters_that_a_browser_would_not_draw_are_named():
    assert exact("safe\u202e\U000e0041 👩\u200d💻\n") == "safe⟨U+202E⟩⟨U+E0041⟩ 👩\u200d💻\n"


def test_a_summary_gets_headings():
    assert sections("## Goal\nFix <b>") == (
        '<h3 class="plain-text">Goal</h3><p class="plain-text">Fix &lt;b&gt;</p>'
    )


@given(
    st.lists(st.sampled_from(["## ", "\n", "__a__", "**/*", "<i>", "&amp;", "\\", "`"])).map(
        "".join
    )
)
def test_a_summary_loses_nothing_but_the_marks_of_its_headings(text):
    shown = html.unescape(re.sub("<[^>]+>", "", sections(text)))
    assert re.sub(r"[#\s]", "", shown) == re.sub(r"[#\s]", "", text)


def test_differences_are_marked_by_word():
    old, new = "Deploy on <Friday> at 9", "Deploy on <Monday> at 9"
    assert mark_removed(old, new) == "Deploy on &lt;<del>Friday</del>&gt; at 9"
    assert mark_added(new, old) == "Deploy on &lt;<ins>Monday</ins>&gt; at 9"
    assert mark_changes("a c", "a b") == "a <del>b</del><ins>c</ins>"


def test_one_changed_word_is_found_in_a_long_text():
    old = "word " * 20_000
    assert mark_added(f"{old}new {old}", old * 2).count("<ins>new</ins>") == 1


@given(*[st.text("ab <&\n\r\té.", max_size=40)] * 2)
def test_marking_keeps_each_text_whole(old, new):
    assert html.unescape(re.sub("</?del>", "", mark_removed(old, new))) == old
    assert html.unescape(re.sub("</?ins>", "", mark_added(new, old))) == new
