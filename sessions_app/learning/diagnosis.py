"""Matches an error against the fixes, memories and repairs that know it. It only reads."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import Q

from memories.access import Actor
from memories.lineage import head_of
from memories.models import Memory, Project, Proposal
from memories.search.query import Query, search_memories
from sessions_app.extraction import errors, fixes, prose
from sessions_app.learning.duplicates import shape_digest
from sessions_app.models import Lesson, Repair

_FIXES_COMPARED = 2_000
_REPAIRS_READ = 20
_TELLING_WORDS = 3  # With fewer, an error is too common to go by unless the program is the same.
_QUOTED_SHARE = 0.7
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
    if known := fixes_for(projects[0], error, fixes.tasks_of(command)):
        heads = dict.fromkeys(head_of(each.memory).memory for each in known if each.memory)
        return [Match(memory, known=True) for memory in heads][:limit]
    if len(error) > 2 * _EDGE:
        # Some programs name the cause first and some last; the middle is a stack.
        error = f"{error[-_EDGE:]}\n{error[:_EDGE]}"
    hits = search_memories(actor, projects, Query(text=error, limit=limit, strict=True)).hits
    return [Match(hit.memory, known=False) for hit in hits]


def fixes_for(project: Project, output: str, tasks: Collection[str]) -> list[Lesson]:
    """The live fixes for an error in this output, newest first. `tasks` ran, if that is known."""
    live = project.lessons.filter(kind=Lesson.Kind.FIX, memory__isnull=False).exclude(error="")
    known = live.order_by("-created_at").values_list("id", "error", "pattern", "command")
    if not (rows := list(known[:_FIXES_COMPARED])):
        return []
    lines = list(dict.fromkeys([errors.error_line(output), *errors.lines_of(output)]))
    whole = f" {' | '.join(map(errors.normalise, lines))} "
    programs = {task.partition(" ")[0] for task in tasks}
    ids = [
        id
        for id, signature, pattern, task in rows
        if f" {signature} " in whole or _fits(lines[0], pattern, not tasks or task in tasks)
        if _is_specific(signature, task.partition(" ")[0], programs)
    ]
    found = live.filter(id__in=ids).select_related("memory").order_by("-created_at") if ids else ()
    return [lesson for lesson in found if _stands(lesson)]


def quotes(memory: Memory, output: str) -> bool:
    """Whether a memory that somebody wrote is about this very error, and not just a like one."""
    signature = errors.normalise(errors.error_line(output))
    if errors.telling_words(signature) < 2 or memory.lessons.filter(kind=Lesson.Kind.FIX).exists():
        return False
    text = errors.normalise(f"{memory.title} {memory.content[: prose.LONGEST_LINE]}")
    return prose.share_within(signature, text) >= _QUOTED_SHARE


def own_repairs(actor: Actor, project: Project, output: str) -> list[Repair]:
    """What followed this error in the person's own turns, the latest of each remedy first.

    Those that became a lesson are left to it, so that one that was turned down stays away.
    """
    actor.require_read(project)
    error = errors.line_meant(output)
    own = Repair.objects.of(project).filter(turn__person=actor.person_id, shape=shape_digest(error))
    same = [
        r for r in own.select_related("turn")[:_REPAIRS_READ] if errors.are_same(r.error, error)
    ]
    if not same:
        return []
    waits = Q(memory=None, proposal__status=Proposal.Status.PENDING)
    lessons = project.lessons.filter(remedy__in=[repair.remedy_digest for repair in same])
    seen = set(lessons.exclude(waits).values_list("remedy", flat=True))
    found = []
    for repair in same:
        if repair.remedy_digest not in seen:
            seen.add(repair.remedy_digest)
            found.append(repair)
    return found


def _fits(line: str, pattern: str, is_same_task: bool) -> bool:
    """From another command, the same wording about other things has another cause."""
    fits = bool(pattern) and errors.fits(line, pattern)
    return fits and (is_same_task or not errors.names_nothing(pattern, line))


def _is_specific(signature: str, program: str, programs: Collection[str]) -> bool:
    """Whether the error of `program` says enough to be the same one, where `programs` ran."""
    telling = errors.telling_words(signature)
    if not programs or program in programs:
        return telling >= (1 if programs else 2)
    # What one program does not accept says nothing about another.
    return telling >= _TELLING_WORDS and not errors.is_refused_usage(signature)


def _stands(lesson: Lesson) -> bool:
    if lesson.memory is None:
        return False
    head = lesson.memory if lesson.memory.is_active else head_of(lesson.memory).memory
    is_doubted = lesson.trusted is False and head.shelved_at is not None
    return head.is_active and head.refuted_at is None and not is_doubted
