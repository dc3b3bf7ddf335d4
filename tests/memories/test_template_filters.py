import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.templatetags.differences import mark_added, mark_changes, mark_removed
from memories.templatetags.markdown import markdown

SAFE_TAGS = {
    *("p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"),
    *("h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
FRAGMENTS = [
    *("<script>", "<img src=x onerror=a>", "[a](", "![a](", ")", "javascript:a", "<", ">", '"'),
    *("https://example.com/a", "data:text/html,a", "//example.com", "# ", "`", "```", "\n", "*"),
    *("|a|\n|-:|\n|b|", "&#106;avascript:a", "[r]: ", "[r]", " ", "http://["),
]


def elements(markup):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markup)
    return found


def test_markdown_renders_under_the_pages_own_headings():
    assert markdown("# Plan\n\nUse **`uv`**") == (
        "<h3>Plan</h3>\n<p>Use <strong><code>uv</code></strong></p>\n"
    )


def test_an_image_becomes_a_link():
    assert [tag for tag, _ in elements(markdown("![a](https://example.com/a.png)"))] == ["p", "a"]


@pytest.mark.parametrize("address", ["javascript:a", "JaVaScRiPt:a", "data:image/png;a", "/admin/"])
def test_only_web_and_mail_addresses_become_links(address):
    assert "<a" not in markdown(f"[a]({address}) <{address}>")


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_markdown_makes_only_harmless_elements(text):
    for tag, attributes in elements(markdown(text)):
        assert tag in SAFE_TAGS
        assert attributes.keys() <= {"href", "rel", "title", "class", "start"}
        assert (attributes.get("href") or "https:").startswith(("https:", "http:", "mailto:"))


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
