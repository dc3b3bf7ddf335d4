"""One note, as the memories that its owner means by it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from memories.errors import InvalidInput
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from rembric.transfer import dates, kinds
from rembric.transfer.readers.notes import codex, decisions, front_matter, rules
from rembric.transfer.readers.notes.outline import (
    BULLET,
    PASSAGE,
    STEP,
    Block,
    Part,
    Section,
    joined,
    sections_of,
)
from rembric.transfer.readers.records import (
    SESSION_SUMMARY,
    Hints,
    Items,
    Note,
    Outcome,
    Record,
    is_session_summary,
    memory_fields,
)
from rembric_client.notes import places
from rembric_client.notes.places import NoteFile
from rembric_client.redaction import private_spans, without_private_spans

_GENERATED = re.compile(
    r"<!-- (open-mem-context|rembric-context) -->(?:(?!\1).)*?<!-- /\1 -->"
    r"|<(claude-mem-context)>(?:(?!\2).)*?</\2>",
    re.DOTALL,
)
# Text from a web page has no-break spaces, after which Markdown and YAML see no marker.
_PASTED_SPACE = re.compile(r"^( *(?:[-*+]|#{1,6}|\d+\.|[\w-]+:))\xa0", re.MULTILINE)
_ENTRY_MARK = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)  # Between the entries of Hermes.
_LOCAL_LINK = (
    r"(?:\[\[[^\]\n]{1,200}\]\]"
    r"|\[[^\]\n]{0,200}\]\((?!\w+://)(?:#[^)\n]{0,200}|[^)\n]{1,300}\.md(?:#[^)\n]{0,200})?)\))"
)
_INDEX_LINE = re.compile(
    rf"\s*(?:(?:[-*+]|\d+[.)])\s+)?\**{_LOCAL_LINK}\**(?:\s*[-–—:(].{{0,300}})?|@[\w./~-]+\.\w+"
)
_INDEX_ROW = re.compile(rf"\|(?:[^|\n]*\|)? *{_LOCAL_LINK} *\|.*")
_PREAMBLE = re.compile(r"This file provides guidance [^\n]{0,100} this repository\.\s*")
_DATE_LABELS = "date|created|updated|last updated"
_DAY = re.compile(r"(?<!\d)20\d\d-[01]\d-[0-3]\d(?!\d)")
_PATH_KEYS = ("globs", "paths", "applyto", "filematchpattern")
_EVERY_PATH = {"*", "**", "**/*", "**/*.*"}
_STATEMENT_WORDS = 4  # A heading of this many, with nothing under it, is itself the note.
_SUBJECT = 60  # A description up to this long can stand before each rule.


class Reader:
    """`prefix` comes before each line number. Decisions go to the `log`."""

    def __init__(self, file: NoteFile, hints: Hints, log: decisions.Log, prefix: str = "") -> None:
        self.file, self.hints, self.log, self.prefix = file, hints, log, prefix
        self.date: datetime | None = None

    def read(self, whole: str) -> Items:
        line, counted = 1, 0
        for block in _GENERATED.finditer(whole):
            line, counted = line + whole.count("\n", counted, block.start()), block.start()
            yield self._note(line, "skipped", "A tool generates this block.")
        whole = _GENERATED.sub(lambda block: "\n" * block[0].count("\n"), whole)
        whole = _PASTED_SPACE.sub(r"\1 ", whole)
        for start, end in private_spans(whole):
            if end == len(whole) and not whole.lower().endswith("</private>"):
                reason = "<private> is never closed, so the rest of the file is left out."
                yield self._note(whole.count("\n", 0, start) + 1, "refused", reason)
        try:
            self.facts, body = front_matter.split(whole)
            yield from self._take_facts()
        except InvalidInput as problem:
            yield self._note(1, "refused", problem.message)
            return
        if is_session_summary(self.label):
            yield self._note(1, "skipped", SESSION_SUMMARY)
            return
        # Before the split, which would part a private span from its tags.
        yield from self._memories(without_private_spans(body))
        if unread := self.facts.unread:
            yield self._note(1, "adjusted", f"Front matter not kept: {', '.join(unread[:10])}.")

    def _take_facts(self) -> Items:
        facts, file = self.facts, self.file
        self.title, self.label = facts.text("title", "name"), facts.text("type").lower()
        self.description = facts.text("description", "summary")
        self.tags = [word for tag in facts.items("tags", "keywords") for word in tag.split()]
        self.status = facts.text("status")
        for key, words in (("supersededby", "superseded by"), ("supersedes", "supersedes")):
            if other := facts.text(key):
                self.status = ", ".join(filter(None, [self.status, f"{words} {other}"]))

        mode = facts.text("alwaysapply", "trigger", "inclusion").lower()
        paths = [] if mode in ("true", "always", "always_on") else facts.items(*_PATH_KEYS)
        on_request = mode in ("false", "manual", "model_decision", "auto") and not paths
        self.rule_type = Memory.Type.PROCEDURAL if on_request else Memory.Type.FEEDBACK
        self.paths = _within(file.folder, [] if _EVERY_PATH & set(paths) else paths)
        is_rule_file = facts.has("alwaysapply", "globs", "applyto") or file.name.endswith(".mdc")
        self.kind = places.RULES if is_rule_file else file.kind
        if not self.title and (self.hints.type or self.label) in RULE_TYPES:
            self.kind = places.RULES

        named_day = _DAY.search(file.name)
        day = facts.text("created", "createdat", "date", "updated", "updatedat", "modified")
        yield from self._take_date(day or (named_day[0] if named_day else ""), 1)

    def _take_date(self, day: str, line: int) -> Items:
        try:
            self.date = dates.parse("date", day, self.hints.dates) if day else self.date
        except InvalidInput:
            if len(dates.orders_allowed(day)) == 2:
                cause = f"The date {day[:20]} can be read in two ways. Give --dates."
                raise InvalidInput(cause) from None
            yield self._note(line, "adjusted", "Its date cannot be read. Write it as 2026-01-31.")

    def _memories(self, body: str) -> Items:
        if _ENTRY_MARK.search(body) or self.file.agent == "hermes":
            is_profile = PurePosixPath(self.file.name).name == "USER.md"
            self.label = self.label or (Memory.Type.USER if is_profile else "")
            yield from map(self._record, _entries(body))
            return
        sections = sections_of(body)
        if codex.is_memory(sections):
            for part, label in codex.parts_of(sections):
                yield self._record(part, label=label)
            for task in (each for each in sections if codex.TASK.match(each.heading)):
                yield self._note(task.line, "skipped", SESSION_SUMMARY)
            return
        found = list(decisions.find(sections, self.file.source, has_status=bool(self.status)))
        if found and self.kind == places.NOTES:
            yield from self._decisions(body, sections, found)
            taken = {place for each in found for place in range(each.first, each.after)}
            rest = [each for place, each in enumerate(sections) if place not in taken]
            yield from self._sections([each for each in rest if each.blocks])
        elif self.title and self.kind == places.NOTES and len(body.strip()) <= PASSAGE:
            blocks = [block for section in sections for block in section.blocks]
            if blocks and all(map(_is_index, blocks)):
                yield self._note(1, "skipped", "It is an index of other notes.")
            elif content := self._with_facts(body.strip()):
                yield self._record(Part(1, self.title, content))
            else:
                yield self._note(1, "skipped", "It is a title with no text.")
        else:
            yield from self._sections(sections)

    def _decisions(
        self, body: str, sections: Sequence[Section], found: Sequence[decisions.Decision]
    ) -> Items:
        if "template" in PurePosixPath(self.file.name.lower()).stem.split("-"):
            yield self._note(1, "skipped", "It is the template for decisions.")
            return
        lines, files_date = body.split("\n"), self.date
        for first, after, stated in found:
            own = sections[first]
            starts = [b.line for b in own.blocks] + [s.line for s in sections[first + 1 : after]]
            end = sections[after].line - 1 if after < len(sections) else len(lines)
            content = "\n".join(lines[min(starts, default=end + 1) - 1 : end]).strip()
            under = (joined(s.blocks) for s in sections[first:after] if s.heading.lower() == "date")
            self.date = files_date
            try:
                day = decisions.labelled("date", content) or next(under, "")
                yield from self._take_date(day, own.line)
            except InvalidInput as problem:
                yield self._note(own.line, "refused", problem.message)
                continue
            status = self.status or stated
            part = Part(own.line, own.heading or self.title, self._with_facts(content))
            record = self._record(part, label=self.label or "decision", status=status)
            self.log.add(record, self.file.name, status)

    def _sections(self, sections: Sequence[Section]) -> Items:
        subject = self.title
        lacks_one = not subject and any(each.blocks and not each.title for each in sections)
        if lacks_one and self.kind == places.RULES and len(self.description) <= _SUBJECT:
            subject, self.description = self.description.rstrip("."), ""
        parts: list[Part] = []
        for section, following in zip(sections, [*sections[1:], None], strict=False):
            kept = []
            for block in section.blocks:
                if _is_index(block):
                    yield self._note(block.line, "skipped", "It only points to another note.")
                elif _PREAMBLE.fullmatch(block.text):
                    yield self._note(block.line, "skipped", "It only says what the file is.")
                elif day := _only_date(block):
                    self.date = self.date or day
                else:
                    kept.append(block)
            found = rules.parts_of(replace(section, blocks=kept), self.kind, subject)
            if told := [part for part in found if any(map(str.isalnum, part.content))]:
                parts += told
            elif len(kept) < len(section.blocks) or not section.heading:
                continue
            elif not following or following.level <= section.level:
                if len(section.heading.split()) >= _STATEMENT_WORDS:
                    is_rule = self.kind != places.NOTES
                    parts.append(Part(section.line, section.title, section.heading, is_rule))
                else:
                    yield self._note(section.line, "skipped", "It is a title with no text.")
        if parts and not parts[0].is_rule:
            parts[0] = parts[0]._replace(content=self._with_facts(parts[0].content))
        elif self.description:
            parts.insert(0, Part(1, self.title, self.description))
        yield from map(self._record, parts)

    def _with_facts(self, content: str) -> str:
        """What the front matter says that a reader would look for."""
        description = "" if self.description in content else self.description
        self.description = ""
        status = f"Status: {self.status}" if self.status and (content or description) else ""
        return "\n\n".join(filter(None, [description, status, content]))

    def _record(self, part: Part, *, label: str = "", status: str = "") -> Record:
        file, label = self.file, label or self.label
        tags = self.tags
        if part.is_rule and label not in Memory.Type.values:
            label, tags = self.rule_type, [label, *tags]
        is_shared = file.audience == places.PROJECT or (
            file.audience == places.BY_TYPE and label in ("project", "reference", "procedural")
        )
        fields = memory_fields(
            "",
            label=label,
            title=part.title,
            content=part.content,
            tags=filter(None, tags),
            created_at=self.date,
            status=decisions.status_of(status or self.status),
            paths=self.paths,
            loaded_by=sorted(set(file.loaded_by)),
            source=file.source,
            agent=file.agent,
        )
        fields["type"] = self.hints.type or fields["type"]
        if not is_shared and file.audience != places.PERSON:
            fields["only_in"] = ""  # The project to which the source's shared notes go.
        fields["id"] = ascii([fields[name] for name in ("type", "title", "content", "paths")])
        where = f"{self.prefix}line {part.line}"
        return Record("memory", where, "" if is_shared else kinds.PRIVATE, fields)

    def _note(self, line: int, outcome: Outcome, reason: str) -> Note:
        return Note(f"{self.prefix}line {line}", outcome, reason)


def _entries(body: str) -> Iterator[Part]:
    line = 1
    for entry in _ENTRY_MARK.split(body):
        if entry.strip():
            yield Part(line + entry[: entry.find(entry.strip())].count("\n"), "", entry.strip())
        line += entry.count("\n")


def _within(folder: str, patterns: list[str]) -> list[str]:
    """A rule file in a subfolder speaks of that folder alone."""
    if not folder:
        return patterns
    within = []
    for pattern in patterns or ["**"]:
        bare = pattern.removeprefix("!")
        if not bare.startswith(f"{folder}/"):
            bare = f"{folder}/{bare}" if "/" in bare or bare == "**" else f"{folder}/**/{bare}"
        within.append(f"!{bare}" if pattern.startswith("!") else bare)
    return within


def _is_index(block: Block) -> bool:
    lines = [line for line in block.text.split("\n") if line]
    if block.kind not in (BULLET, STEP) and len(lines) > 2 and lines[0].startswith("|"):
        return all(map(_INDEX_ROW.fullmatch, lines[2:]))
    return all(map(_INDEX_LINE.fullmatch, lines))


def _only_date(block: Block) -> datetime | None:
    day = "\n" not in block.text.strip() and decisions.labelled(_DATE_LABELS, block.text)
    try:
        return dates.parse("date", day) if day and len(day.split()) <= 3 else None
    except InvalidInput:
        return None
