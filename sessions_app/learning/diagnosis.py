"""Matches an error against the failures that were fixed before. It only reads."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memories.access import Actor
from memories.judgments.lineage import head_of
from memories.models import Memory, Project
from memories.search.query import Query, search_memories
from sessions_app.learning.finding import commands, errors
from sessions_app.models import Lesson

_FIXES_COMPARED = 2_000
_LEAST_LIKENESS = 0.8
_TELLING_WORDS = 3  # With fewer, an error is too common to go by unless the command is the same.
_IN_ANY_FAILURE = re.compile(
    r"assert\w*|error|fail\w*"
    r"|expected|actual|got|want|but|was|to|be|is|not|true|false|none|left|right"
)
_EDGE = 500


class Match(NamedTuple):
    """`known` means that this very error was met and fixed. Otherwise the memory is about it."""

    memory: Memory
    known: bool


def diagnose(
    actor: Actor, projects: Sequence[Project], error: str, command: str = "", limit: int = 3
) -> list[Match]:
    """A known fix is the whole answer. Without one, memories are searched for the error."""
    for project in projects:
        actor.require_read(project)
    error = error.strip()
    if fixes := _known_fixes(projects[0], error, command, limit):
        return [Match(memory, known=True) for memory in fixes]
    if len(error) > 2 * _EDGE:
        # Some programs name the cause first and some last; the middle is a stack.
        error = f"{error[-_EDGE:]}\n{error[:_EDGE]}"
    hits = search_memories(actor, projects, Query(text=error, limit=limit, strict=True)).hits
    return [Match(hit.memory, known=False) for hit in hits]


def _known_fixes(project: Project, error: str, command: str, limit: int) -> list[Memory]:
    fixes = Lesson.objects.filter(project=project, kind=Lesson.Kind.FIX, memory__isnull=False)
    known = fixes.order_by("-created_at").values_list("memory", "error", "command")
    if not (rows := list(known[:_FIXES_COMPARED])):
        return []
    lines = [errors.normalise(line) for line in dict.fromkeys(errors.lines_of(error))]
    whole = f" {' | '.join(lines)} "
    named = set(errors.normalise(errors.error_line(error)).split())
    task = run.task if (run := commands.run_of(command)) else ""

    ranked = []
    for memory_id, signature, failed in rows:
        words = set(signature.split())
        likeness = (
            1 if f" {signature} " in whole else len(words & named) / (len(words | named) or 1)
        )
        if likeness < _LEAST_LIKENESS:
            continue
        telling = sum(not _IN_ANY_FAILURE.fullmatch(word) for word in words)
        if telling >= (1 if failed == task else _TELLING_WORDS):
            ranked.append((likeness, failed == task, memory_id))
    ids = [id for *_, id in sorted(ranked, reverse=True)[: 3 * limit]]
    found = Memory.objects.in_bulk(ids)
    heads = (m if m.is_active else head_of(m).memory for id in ids if (m := found.get(id)))
    return [m for m in dict.fromkeys(heads) if m.is_active and m.refuted_at is None][:limit]
