"""Architecture decision records. The parts of one mislead without its status, so it stays whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from memories.models import Memory
from rembric.transfer.readers.notes.outline import Section, joined
from rembric.transfer.readers.records import Record

_DECISION = re.compile(r"\W*(?:the )?decision(?: outcome| made)?\W*", re.IGNORECASE)
_COMPANION = re.compile(r"\W*(?:status|context|consequences|considered options)\b", re.IGNORECASE)
_STATUS_HEADING = re.compile(r"\W*status\W*", re.IGNORECASE)
_NAMED_ADR = re.compile(r"\W*ADR\W{0,2}\d", re.IGNORECASE)
_FOLDERS = {"adr", "adrs", "decisions", "decision-records", "architecture-decisions"}
_NUMBER = re.compile(r"\W*(?:ADR\W{0,2})?0*(\d{1,5})(?!\d|-\d\d-\d\d)", re.IGNORECASE)
_REPLACED = re.compile(
    r"^\W{0,12}(?:super[sc]eded|replaced)\b|super[sc]eded by", re.I | re.MULTILINE
)
_ENDED = re.compile(
    r"^\W{0,12}(?:deprecated|rejected|declined|withdrawn|obsolete|abandoned|retired|archived|outdated)\b",
    re.IGNORECASE | re.MULTILINE,
)
_UNDECIDED = re.compile(r"\W*(?:propos|draft|reject|withdrawn)", re.IGNORECASE)
_PARTLY = re.compile(r"(?:partly|partially) super[sc]eded by", re.IGNORECASE)
_LINK = re.compile(
    r"(?<!ly )super[sc]ede(s|d[ _-]by)[\s:*_\[]{1,8}(?:ADR\W{0,2})?0*(\d{1,5})", re.IGNORECASE
)


class Decision(NamedTuple):
    """`status` is in its own words, and its sections run from `first` up to `after`."""

    first: int
    after: int
    status: str


def find(sections: Sequence[Section], name: str, *, has_status: bool) -> Iterator[Decision]:
    """A file may be one decision, or a log of many. `has_status` speaks of its front matter."""
    is_filed = not _FOLDERS.isdisjoint(PurePosixPath(name.lower()).parts[:-1])
    has_title = any(section.level == 1 for section in sections)
    place = 0
    while place < len(sections):
        own, after = sections[place], place + 1
        while after < len(sections) and sections[after].level > own.level:
            after += 1
        top = min((each.level for each in sections[place + 1 : after]), default=0)
        below = [each for each in sections[place + 1 : after] if each.level == top]
        stated = (joined(s.blocks) for s in below if _STATUS_HEADING.fullmatch(s.heading))
        status = next(stated, "") or labelled("status", joined(own.blocks))
        decides = any(_DECISION.fullmatch(each.heading) for each in below)
        explains = any(_COMPANION.match(each.heading) for each in below)
        is_named = _NAMED_ADR.match(own.heading) or (is_filed and own.level == has_title)
        is_stated = status or (has_status and own.level == has_title)
        if (decides and (explains or is_stated or is_named)) or (is_named and is_stated):
            yield Decision(place, after, status)
            place = after
        else:
            place += 1


def labelled(label: str, text: str) -> str:
    """The value of a line such as `Date: …`, `- **Date**: …` or `| Date | … |`."""
    line = rf"^[ \t*_|-]{{0,8}}(?:{label})[*_ ]{{0,20}}[:|][*_ ]{{0,20}}(\S.*)"
    found = re.search(line, text, re.IGNORECASE | re.MULTILINE)
    return found[1].rstrip("*_|\\ ") if found else ""


def status_of(words: str) -> str:
    if _REPLACED.search(_PARTLY.sub("", words)):
        return Memory.Status.SUPERSEDED
    return Memory.Status.ARCHIVED if _ENDED.search(words) else Memory.Status.ACTIVE


class Log:
    """Holds decisions back until all are read, since only the newer may say that it supersedes."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.numbered: dict[tuple[str, str], int] = {}
        self.links: set[tuple[str, str, str]] = set()

    def add(self, record: Record, name: str, status: str) -> None:
        path = PurePosixPath(name)
        folder = str(path.parent)
        if number := _NUMBER.match(record.fields["title"]) or _NUMBER.match(path.name):
            self.numbered[folder, number[1]] = len(self.records)
            said = f"{status}\nsupersedes {labelled('super[sc]edes', record.fields['content'])}"
            for verb, other in _LINK.findall(said):
                new, old = (number[1], other) if verb.lower() == "s" else (other, number[1])
                if not _UNDECIDED.match(status):
                    self.links.add((folder, new, old))
        self.records.append(record)

    def settled(self) -> Iterator[Record]:
        replacements = []
        for folder, *numbers in sorted(self.links):
            new, old = (self.numbered.get((folder, number)) for number in numbers)
            if new is None or old is None or int(numbers[0]) <= int(numbers[1]):
                continue
            successor, replaced = self.records[new], self.records[old]
            replaced.fields["status"] = Memory.Status.SUPERSEDED
            ends = {"successor": successor.fields["id"], "replaced": replaced.fields["id"]}
            replacements.append(replace(replaced, kind="replacement", fields=ends))
        yield from self.records
        yield from replacements
