"""Markdown notes. Each section becomes a memory, and so does a short note with front matter."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memories import limits
from memories.errors import InvalidInput
from rembric.transfer import dates
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import (
    Hints,
    Items,
    Note,
    Record,
    decoded,
    memory_fields,
    reach_fields,
    text,
)
from rembric_client.redaction import private_spans, without_private_spans
from rembric_client.text import repair

SUFFIXES = (".md", ".markdown", ".mdc")
PASSAGE = 4_000  # A longer section is split between blocks, so that recall can fit its parts.

_PARSER = MarkdownIt().disable("inline")
_FOLDERS_PASSED_OVER = ("node_modules", "vendor", "venv", "site-packages")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n)*?)---[ \t]*(?:\n|$)")
_GENERATED = re.compile(
    r"<!-- (open-mem-context|rembric-context) -->(?:(?!\1).)*?<!-- /\1 -->"
    r"|<(claude-mem-context)>(?:(?!\2).)*?</\2>",
    re.DOTALL,
)
_OURS = re.compile(r"<!-- rembric (\{.*\}) -->\s*")
_STATEMENT_WORDS = 4  # A heading of this many, with nothing under it, is itself the note.
_DAY = re.compile(r"(?<!\d)20\d\d-[01]\d-[0-3]\d(?!\d)")


def notes_in(folder: Path, unreadable: Callable[[OSError], object] | None = None) -> Iterator[Path]:
    """Hidden folders and links are passed over: a link could lead out of the folder."""
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _FOLDERS_PASSED_OVER)
        paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        for path in paths:
            if path.suffix.lower() in SUFFIXES and path.is_file() and not path.is_symlink():
                yield path


def read_folder(folder: Path, hints: Hints) -> Items:
    errors: list[OSError] = []
    for path in notes_in(folder, errors.append):
        name = repair(path.relative_to(folder).as_posix())
        try:
            yield from read(TextFile(path, hints.encoding), name, hints, prefix=f"{name}, ")
        except InvalidInput as problem:
            yield Note(name, "refused", problem.message)
    for error in errors:
        name = repair(os.path.relpath(error.filename, folder))
        yield Note(name, "refused", f"The folder cannot be read: {error.strerror}.")


def read(file: TextFile, name: str, hints: Hints, prefix: str = "") -> Items:
    whole = file.start(limits.IMPORT_NOTE_FILE_BYTES + 1)
    if len(whole) > limits.IMPORT_NOTE_FILE_BYTES:
        raise InvalidInput(f"A note may have up to {limits.IMPORT_NOTE_FILE_BYTES:,} characters.")
    if "\n<!-- rembric {" in whole and any(map(_our_facts, _PARSER.parse(whole))):
        yield from _exported(whole, prefix)
        return
    line, counted = 1, 0
    for block in _GENERATED.finditer(whole):
        line, counted = line + whole.count("\n", counted, block.start()), block.start()
        yield Note(f"{prefix}line {line}", "skipped", "A tool generates this block.")
    facts, body = _front_matter(_GENERATED.sub(_blank_lines, whole))
    for start, end in private_spans(body):
        if end == len(body) and not body.lower().endswith("</private>"):
            line = body.count("\n", 0, start) + 1
            reason = "<private> is never closed, so the rest of the file is left out."
            yield Note(f"{prefix}line {line}", "refused", reason)
    # Before the split, which would part a private span from its tags.
    body = without_private_spans(body)
    label = facts.get("title") or facts.get("name") or ""
    named_day = _DAY.search(name)
    day = facts.get("created") or facts.get("date") or (named_day and named_day[0])
    try:
        created_at = dates.parse("date", day, hints.dates) if day else None
    except InvalidInput as problem:
        yield Note(f"{prefix}line 1", "refused", problem.message)
        return
    is_one_note = label and len(body.strip()) <= PASSAGE
    for line, title, content in [(1, label, body.strip())] if is_one_note else _passages(body):
        if content := content or facts.get("description", ""):
            fields = memory_fields(
                (title, content),
                label=facts.get("type", ""),
                title=title or label,
                content=content,
                tags=re.findall(r"[^\s,\[\]\"']+", facts.get("tags", "")),
                created_at=created_at,
            )
            yield Record("memory", f"{prefix}line {line}", "", fields)
        else:
            yield Note(f"{prefix}line {line}", "skipped", "It is a title with no text.")


def _blank_lines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _front_matter(whole: str) -> tuple[dict[str, str], str]:
    """Its plain keys, with a list's items joined. The lines that it took stay, empty."""
    match = _FRONT_MATTER.match(whole)
    if match is None:
        return {}, whole
    flat = re.sub(r"\n[ \t]*- ", ", ", match[1])
    pairs = re.findall(r"^[ \t]*([\w-]+):[ \t]*(.*)$", flat, re.MULTILINE)
    facts = {key.lower(): value.strip(" \t\"',>|") for key, value in reversed(pairs)}
    return facts, _blank_lines(match) + whole[match.end() :]


def _passages(body: str) -> Iterator[tuple[int, str, str]]:
    """The line, heading and text of each. A heading with no subheading has one, even if empty."""
    lines, tokens = body.split("\n"), _PARSER.parse(body)
    title, opened, start, size, measured = "", 0, 0, 0, 0
    level, headings = "", dict[str, str]()

    def passage(end: int, next_level: str) -> Iterator[tuple[int, str, str]]:
        content = "\n".join(line.rstrip() for line in lines[start:end]).strip("\n")
        if any(character.isalnum() for character in content):
            yield opened + 1, _full_title(headings), content
        elif title and opened < start and next_level <= level:
            is_statement = len(title.split()) >= _STATEMENT_WORDS
            yield opened + 1, _full_title(headings), title if is_statement else ""

    for place, token in enumerate(tokens):
        if token.map is None or token.level > (token.type == "list_item_open"):
            continue
        first, after = token.map
        if token.type == "heading_open":
            yield from passage(first, token.tag)
            title, opened, level = tokens[place + 1].content, first, token.tag
            headings = {tag: above for tag, above in headings.items() if "h1" < tag < level}
            headings[level] = title
            start, measured, size = after, after, 0
            continue
        size, measured = size + sum(map(len, lines[measured:first])), first
        if size > PASSAGE:
            yield from passage(first, "")
            opened, start, size = first, first, 0
    yield from passage(len(lines), "")


def _full_title(headings: dict[str, str]) -> str:
    """`Testing` under `Frontend` is not `Testing` under `Backend`. The outermost go first."""
    words = list(filter(None, headings.values()))
    while len(words) > 1 and len(": ".join(words)) > limits.TITLE:
        del words[0]
    return ": ".join(words)


def _our_facts(token: Token) -> Any:
    comment = token.type == "html_block" and _OURS.fullmatch(token.content)
    return decoded(comment[1]) if comment else None


def _exported(whole: str, prefix: str) -> Items:
    """Our own Markdown export: a comment with the facts, and then the text in a fence."""
    facts: Any = None
    for token in _PARSER.parse(whole):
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
