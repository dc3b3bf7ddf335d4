"""A note as its sections, and each section as its paragraphs, list items and other blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from memories import limits

PARSER = MarkdownIt().disable("inline")
PASSAGE = 4_000  # A longer section is split between blocks, so that recall can fit its parts.

PARAGRAPH, BULLET, STEP, OTHER = "paragraph", "bullet", "step", "other"


class Block(NamedTuple):
    """`text` runs up to the next block, so that joining blocks restores what was written."""

    kind: str
    line: int
    text: str


@dataclass
class Section:
    """`headings` are those above it but for the note's title, and then its own."""

    level: int
    line: int
    headings: list[str]
    blocks: list[Block] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def title(self) -> str:
        """`Testing` under `Frontend` is not `Testing` under `Backend`. The outermost go first."""
        words = list(filter(None, self.headings))
        while len(words) > 1 and len(": ".join(words)) > limits.TITLE:
            del words[0]
        return ": ".join(words)


class Part(NamedTuple):
    """One memory's worth of a note."""

    line: int
    title: str
    content: str
    is_rule: bool = False


def sections_of(body: str) -> list[Section]:
    """The first has level 0, and holds what stands above every heading."""
    lines, tokens = body.split("\n"), PARSER.parse(body)
    starts = [
        (token, tokens[place + 1].content if token.type == "heading_open" else "", token.map[0])
        for place, token in enumerate(tokens)
        if token.map
        and token.level == (token.type == "list_item_open")
        and not token.type.endswith("list_open")
    ]
    sections, above = [Section(0, 1, [])], dict[int, str]()
    ends = (end for _, end in pairwise([*(first for *_, first in starts), len(lines)]))
    for (token, heading, first), end in zip(starts, ends, strict=True):
        if token.type == "heading_open":
            level = int(token.tag[1])
            above = {depth: text for depth, text in above.items() if 1 < depth < level}
            above[level] = heading
            sections.append(Section(level, first + 1, list(above.values())))
            continue
        kind = PARAGRAPH if token.type == "paragraph_open" else OTHER
        if token.type == "list_item_open":
            kind = STEP if token.info else BULLET
        text = "".join(f"{line.rstrip()}\n" for line in lines[first:end])
        sections[-1].blocks.append(Block(kind, first + 1, text))
    return sections


def joined(blocks: Iterable[Block]) -> str:
    return "".join(block.text for block in blocks).strip("\n")


def passages(title: str, blocks: Iterable[Block]) -> Iterator[Part]:
    run: list[Block] = []
    size = 0
    for block in blocks:
        if size > PASSAGE:
            yield Part(run[0].line, title, joined(run))
            run, size = [], 0
        run.append(block)
        size += len(block.text)
    if run:
        yield Part(run[0].line, title, joined(run))
