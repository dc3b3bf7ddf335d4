"""Merges a curated summary into the stored one, section by section."""

import itertools
import re
from dataclasses import dataclass, field

from memories import limits
from memories.errors import InvalidInput
from rembric_client.redaction import redact
from rembric_client.text import repair

RECOMMENDED_HEADINGS = (
    "Goal",
    "Accomplished",
    "Decisions+why",
    "Verified+how",
    "Unfinished+why",
    "Files",
)
TRUNCATED = "…[truncated]"

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_HEADING = re.compile(r"\ufeff?##[ \t]++(\S.*)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


@dataclass
class Section:
    """The text before the first heading is a section too, with an empty name."""

    name: str
    heading_line: str = ""
    lines: list[str] = field(default_factory=list)
    open_fence: str = ""

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def body(self) -> str:
        return "".join(self.lines)

    @property
    def text(self) -> str:
        return self.heading_line + self.body


def sections(text: str) -> list[Section]:
    """In order of first appearance. A repeated heading adds its body to the first one."""
    current = Section("")
    found = {"": current}
    for line in _LINE.findall(text):
        if not current.open_fence and (heading := _HEADING.match(line)):
            opened = Section(heading[1].strip(), line)
            current = found.setdefault(opened.key, opened)
            continue
        if fence := _FENCE.match(line):
            current.open_fence = "" if current.open_fence else fence[1]
        current.lines.append(line)
    return [section for section in found.values() if section.text.strip()]


def merge_summary(stored: str, incoming: str) -> str:
    """Sent sections replace stored ones in place, omitted ones stay, and new ones follow."""
    old, new = sections(stored), sections(incoming)
    if any(section.name for section in old) and not any(section.name for section in new):
        raise InvalidInput(
            "summary: the stored summary has `## ` sections and this one has none. "
            "Send the sections that changed, each under its heading."
        )
    merged = _join(old, new)
    if len(merged) > limits.SUMMARY:
        raise InvalidInput(
            f"summary: merged with the stored sections it has {len(merged):,} characters; the "
            f"limit is {limits.SUMMARY:,}. Shorten a section, or send its bare heading to empty it."
        )
    return merged


def _join(old: list[Section], new: list[Section]) -> str:
    latest = {section.key: section for section in old + new}
    # Text with no heading goes first: anywhere else it would become part of another section.
    chosen = sorted(latest.values(), key=lambda section: bool(section.name))
    followed_in_source = _followers(old) | _followers(new)
    parts = []
    for section, follower in zip(chosen, _followers(chosen).values(), strict=True):
        text = section.text
        unbroken = text.removesuffix("\n").removesuffix("\r")
        if follower is None:
            parts.append(text if followed_in_source[section.key] is None else unbroken)
        elif section.open_fence:
            # Left open, it would swallow the headings after it, and the next merge their text.
            parts.append(f"{unbroken}\n{section.open_fence}\n")
        elif follower == followed_in_source[section.key] and text != unbroken:
            parts.append(text)
        else:
            parts.append(unbroken + "\n")
    return "".join(parts)


def _followers(ordered: list[Section]) -> dict[str, str | None]:
    keys = [section.key for section in ordered]
    return dict(itertools.zip_longest(keys, keys[1:]))


def cut_summary(text: str) -> str:
    """Redacts, then keeps the end, which is where a transcript says how things stand."""
    text = redact(repair(text))
    if len(text) <= limits.SUMMARY:
        return text
    return TRUNCATED + text[len(TRUNCATED) - limits.SUMMARY :]


def cut_title(text: str) -> str:
    """Redacts, then keeps the start."""
    return redact(repair(text)).strip()[: limits.TITLE]
