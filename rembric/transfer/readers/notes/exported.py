"""Our own Markdown export."""

import re
from typing import Any

from markdown_it.token import Token

from rembric.transfer.readers.notes.outline import PARSER
from rembric.transfer.readers.records import (
    Items,
    Note,
    Record,
    decoded,
    memory_fields,
    reach_fields,
    text,
)

_OURS = re.compile(r"<!-- rembric (\{.*\}) -->\s*")


def is_ours(whole: str) -> bool:
    return "\n<!-- rembric {" in whole and any(map(_our_facts, PARSER.parse(whole)))


def _our_facts(token: Token) -> Any:
    comment = token.type == "html_block" and _OURS.fullmatch(token.content)
    return decoded(comment[1]) if comment else None


def read(whole: str, prefix: str) -> Items:
    """Each memory is a comment with its facts, and then its text in a fence."""
    facts: Any = None
    for token in PARSER.parse(whole):
        if token.level or token.map is None or token.type == "heading_open":
            continue
        where = f"{prefix}line {token.map[0] + 1}"
        if found := _our_facts(token):
            facts = found
        elif not isinstance(facts, dict):
            yield Note(where, "refused", "It was added to an export. Give it a file of its own.")
        elif token.type == "fence":
            content = token.content.removesuffix("\n")
            fields = memory_fields(
                (text(facts, "title"), content),
                label=text(facts, "type"),
                title=text(facts, "title"),
                content=content,
                tags=text(facts, "tags").split(),
                **{name: facts.get(name) for name in ("topic_key", "created_at", "occurred_at")},
                **reach_fields(facts),
            )
            yield Record("memory", where, text(facts, "project"), fields)
            facts = None
