"""Tells a note's rules from its facts, and gives each rule a memory of its own.

A rule is shown at the start of every conversation, so the less a file is meant for rules, the more
it takes: a list of tasks in somebody's notes is written in the imperative too.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from rembric.transfer.readers.notes.outline import (
    BULLET,
    OTHER,
    PARAGRAPH,
    STEP,
    Block,
    Part,
    Section,
    joined,
    passages,
)
from rembric_client.notes.places import INSTRUCTIONS, RULES

_RULES_HEADING = re.compile(
    r"\b(?:(?:coding|code|house|ground|project|team|general|style|naming|testing|commit|git|user"
    r"|development|important|critical|key|core|my|our|and)\s+|^\W*)"
    r"(?:rules|conventions|guidelines|standards|style(?: guide)?|preferences|do'?s|don'?ts"
    r"|do not|never|always)\W*$",
    re.IGNORECASE,
)
_FACTS_HEADING = re.compile(
    r"\b(?:architecture|structure|layout|overview|about|stack|technologies|dependencies|commands"
    r"|scripts|features|glossary|links|references|resources|files|directories|status|roadmap"
    r"|to-?dos?|changelog|recent changes)\W*$",
    re.IGNORECASE,
)
# Only an order starts a clause with one of these.
_ORDER = re.compile(
    r"(?:^|[.:;!]\s)\W{0,12}(?:(?:please|we|you)\s+)?"
    r"(?:always|never|do not|don['’]t|avoid|prefer|must|make sure)\b",
    re.IGNORECASE | re.MULTILINE,
)
_OBLIGATION = re.compile(r"\b(?:must|should|never|always|shall)\b", re.IGNORECASE)
_IMPERATIVE = re.compile(
    r"\W*(?:use|run|keep|write|follow|put|add|ensure|ask|check|include|update|commit|no|only)\s",
    re.IGNORECASE,
)
_DEFINITION = re.compile(r"(?:`[^`\n]+`|\*\*`[^`\n]+`\*\*)\s*(?:[:–—#]|--?\s|$)")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_TASK = re.compile(r"\[[ xX]\]\s")
_SENTENCE = re.compile(r"[^\sa-z].*[.!。]")
_LEAD_IN = 200


def parts_of(section: Section, kind: str, subject: str) -> Iterator[Part]:
    """`subject` stands in for a heading. Facts that follow each other stay together."""
    title = section.title or subject
    are_rules = kind == RULES or bool(_RULES_HEADING.search(section.heading))
    is_mixed = kind == INSTRUCTIONS and not any(map(_FACTS_HEADING.search, section.headings[-2:]))
    facts: list[Block] = []
    for group in _groups(section.blocks):
        if rules := _rules(group, title, kind, are_rules=are_rules, is_mixed=is_mixed):
            yield from passages(title, facts)
            yield from rules
            facts = []
        else:
            facts += group
    yield from passages(title, facts)


def _groups(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """A paragraph with the code below it, or a list with the line that introduces it."""
    group: list[Block] = []
    for kind, alike in groupby(blocks, lambda block: block.kind):
        for number, block in enumerate(alike):
            is_introduced = len(group) == 1 and group[0].text.rstrip("\n*_").endswith((":", "："))
            goes_on = kind == OTHER or (kind != PARAGRAPH and (number > 0 or is_introduced))
            if group and not goes_on:
                yield group
                group = []
            group.append(block)
    if group:
        yield group


def _rules(
    group: list[Block], title: str, kind: str, *, are_rules: bool, is_mixed: bool
) -> list[Part]:
    """The group as rules, or nothing if it holds facts."""
    lead = group[0].text.strip() if group[0].kind == PARAGRAPH else ""
    items = [block for block in group if block.kind in (BULLET, STEP)]
    if not items or len(lead) > _LEAD_IN:
        is_order = kind == INSTRUCTIONS and _ORDER.search(lead)
        is_order = is_order or (is_mixed and (_OBLIGATION.search(lead) or _IMPERATIVE.match(lead)))
        return _prose(group, title) if is_order or (are_rules and lead) else []

    texts = [_item_text(block) for block in items]
    orders = sum(bool(_ORDER.search(text)) for text in texts)
    if any(map(_TASK.match, texts)) and not are_rules:
        return []
    if not (are_rules or _RULES_HEADING.search(lead) or orders * 2 > len(items) > 1):
        if items[0].kind == STEP:  # They make sense only together.
            return _prose(group, title) if is_mixed else []
        defines = sum(bool(_DEFINITION.match(text)) for text in texts) * 2 > len(items)
        if not ((is_mixed and not defines) or (kind == INSTRUCTIONS and orders)):
            return []
        if defines or not is_mixed:
            return _picked(group, title, lead)
    if code := joined(block for block in group if block.kind == OTHER and _has_words(block)):
        texts[-1] += f"\n\n{code}"
    return [_rule(item.line, text, title, lead) for item, text in zip(items, texts, strict=True)]


def _picked(group: list[Block], title: str, lead: str) -> list[Part]:
    """A list of facts, with a few orders among them."""
    orders = {b: None for b in group if b.kind == BULLET and _ORDER.search(_item_text(b))}
    rules = [_rule(block.line, _item_text(block), title, lead) for block in orders]
    facts = [block for block in group if block not in orders]
    return [*(passages(title, facts) if len(facts) > bool(lead) else ()), *rules]


def _prose(group: list[Block], title: str) -> list[Part]:
    """Where each line is a whole sentence, each is a rule."""
    first, lines = group[0].line, joined(group).split("\n")
    if len(group) == 1 and len(lines) > 1 and all(map(_SENTENCE.fullmatch, lines)):
        return [_rule(first + number, line, title) for number, line in enumerate(lines)]
    return [Part(first, title, joined(group), is_rule=True)]


def _rule(line: int, text: str, *context: str) -> Part:
    """It must make sense alone, and `Never` may stand in the heading above `push to main`."""
    above = [" ".join(words.split()).strip("*_:： ") for words in context if words]
    return Part(line, "", ": ".join([*above, text]), is_rule=True)


def _item_text(block: Block) -> str:
    first, _, rest = _MARKER.sub("", block.text, count=1).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _has_words(block: Block) -> bool:
    return any(map(str.isalnum, block.text))
