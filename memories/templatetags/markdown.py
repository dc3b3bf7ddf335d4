"""`{{ text|markdown }}`: Markdown without raw HTML, script links or images."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

register = template.Library()

LINK_SCHEMES = {"http", "https", "mailto"}
PAGE_HEADING_LEVELS = 2


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        try:
            return urlsplit(url).scheme in LINK_SCHEMES
        except ValueError:
            return False


# With images off, an image's address shows as a link, which loads nothing until it is followed.
_parser = _Parser("js-default", {"html": False, "breaks": True, "maxNesting": 20}).disable("image")


@register.filter
def markdown(text: str | None) -> SafeString:
    tokens = _parser.parse(text or "")
    for token in _walk(tokens):
        if token.type == "link_open":
            token.attrSet("rel", "nofollow noopener noreferrer")
        elif token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + PAGE_HEADING_LEVELS)}"
        # A table's alignment is an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
    return SafeString(_parser.renderer.render(tokens, _parser.options, {}))


def _walk(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from token.children or ()
