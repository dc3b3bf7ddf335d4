"""How memories, pins and retractions are worded."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

from memories.lib.sql import among, select_values
from memories.lineage import head_of
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from memories.search.analysis import analyse_query
from memories.search.excerpts import excerpt
from memories.search.query import Hit
from rembric_client.text import one_line, snippet
from sessions_app.block import CONTENT_LENGTH, PERSONAL, Entry, Section
from sessions_app.models import Injection, Pin
from sessions_app.recall.request import Asking, Told
from sessions_app.staleness import marks

POINTER_LENGTH = 64
_MOST_RETRACTIONS = 10
_MOST_CONFLICTS = 2


def memory_entry(
    asking: Asking,
    memory: Memory,
    reason: Injection.Reason = Injection.Reason.MATCH,
    *,
    in_full: bool = False,
    content: str | None = None,
) -> Entry:
    """`content` is the part of the memory to show, if not its start."""
    label = f"[{memory.id}] {_origin(asking, memory)}"
    label += "".join(f"({caution}) " for caution in _cautions(asking, memory))
    was_read = asking.was_shown(memory.id) and asking.told[memory.id] != Told.SHORT
    is_other_part = content is not None and len(memory.content) > CONTENT_LENGTH
    part_mark = f"{memory.id}#{zlib.crc32((content or '').encode()):x}"
    if is_other_part and part_mark not in asking.told:
        was_read = False
    if asking.request.pointers and was_read and not in_full:
        pinned = reason == Injection.Reason.PIN
        title = snippet(memory.title, POINTER_LENGTH)
        text = f"{label}{title} (shown earlier)" if pinned else label + title
        section = Section.PINNED if pinned else Section.SEEN
        return Entry(section, text, memory_id=memory.id, reason=reason, pointer=True)

    content = content or snippet(memory.content.strip(), CONTENT_LENGTH)
    repeats_title = _bare(content[:200]).startswith(_bare(memory.title))
    text = label + (content if repeats_title else f"{memory.title}: {content}")
    told = Told.MEMORY if memory.refuted_at is None else Told.REFUTED_MEMORY
    marks = (told.mark(memory.id), *([Told.PART.mark(part_mark)] if is_other_part else []))
    return Entry(_section(memory, reason), text, marks, memory.id, reason)


def entry_about(asking: Asking, memory: Memory, text: str, *, in_full: bool = False) -> Entry:
    """With the part of a long memory that has the words of a path, a command or an error."""
    weights = dict.fromkeys(analyse_query(text).terms, 1.0)
    content = excerpt(memory.content.strip(), weights, CONTENT_LENGTH)
    return memory_entry(asking, memory, in_full=in_full, content=content)


def match_entries(asking: Asking, hits: list[Hit]) -> list[Entry]:
    asking.look_up_conflicts(hit.memory for hit in hits)
    return [
        memory_entry(asking, hit.memory, content=hit.excerpt(CONTENT_LENGTH).strip())
        for hit in hits
    ]


def rule_entry(asking: Asking, rule: Memory, length: int) -> Entry:
    """One that is cut short comes whole when a prompt matches it."""
    content = snippet(rule.content.strip(), length)
    entry = memory_entry(asking, rule, Injection.Reason.RULE, in_full=True, content=content)
    told = Told.MEMORY if content == rule.content.strip() else Told.SHORT
    return replace(entry, marks=(told.mark(rule.id),))


def pin_entry(asking: Asking, pin: Pin) -> Entry:
    is_new = asking.told.get(pin.id) != Told.PIN
    marks = (Told.PIN.mark(pin.id),) if is_new else ()
    return Entry(Section.PINNED, _origin(asking, pin) + pin.text, marks)


def retractions(asking: Asking) -> Iterator[Entry]:
    """For each memory that was shown and holds no longer, a line, and what replaced it."""
    shown = [id for id in asking.told if asking.was_shown(id)]
    if not shown:
        return
    project_ids = {project.id for project in asking.projects}
    fields = ("id", "project_id", "status", "refuted_at")
    rows = select_values(Memory, fields, among("id", shown), shown)
    standing = {
        id
        for id, project_id, status, refuted_at in rows
        if project_id in project_ids
        and status == Memory.Status.ACTIVE
        and (refuted_at is None or asking.told[id] == Told.REFUTED_MEMORY)
    }
    gone = [id for id in shown if id not in standing][:_MOST_RETRACTIONS]
    memories = Memory.objects.in_bulk(gone)
    for id in gone:
        memory = memories.get(id)
        if memory is None or memory.project_id not in project_ids:
            yield Entry(Section.RETRACTED, f"[{id}] was removed.", (Told.RETRACTION.mark(id),))
            continue
        head = head_of(memory).memory
        replaced = head != memory and head.is_active
        fate = "refuted" if memory.is_active else "archived"
        fate = f"replaced by [{head.id}]" if replaced else fate
        text = f"[{id}] {_origin(asking, memory)}{snippet(memory.title, POINTER_LENGTH)}: {fate}."
        yield Entry(Section.RETRACTED, text, (Told.RETRACTION.mark(id),))
        if replaced and not asking.was_shown(head.id):
            yield memory_entry(asking, head)


def unpinnings(asking: Asking, in_force: list[Pin]) -> Iterator[Entry]:
    """The model was told that a pin holds until unpinned, so it must hear when that happens."""
    shown = {id for id, told in asking.told.items() if told == Told.PIN}
    if lifted := shown - {pin.id for pin in in_force}:
        for pin in Pin.objects.filter(id__in=lifted, project__in=asking.projects).order_by("id"):
            if not pin.conversation or pin.author_id == asking.actor.person_id:
                text = f"{_origin(asking, pin)}No longer pinned: {pin.text}"
                yield Entry(Section.RETRACTED, text, (Told.RETRACTION.mark(pin.id),))


def _origin(asking: Asking, row: Memory | Pin) -> str:
    if row.project_id == asking.project.id:
        return ""
    drawn = (each for each in asking.projects if each.id == row.project_id and not each.owner_id)
    return next((f"(from {each.slug}) " for each in drawn), f"({PERSONAL}) ")


def _cautions(asking: Asking, memory: Memory) -> Iterator[str]:
    if conflicts := asking.conflicts_of(memory):
        yield f"from {memory.occurred_at or memory.created_at:%Y-%m-%d}"
        yield from (
            f"{'conflicts' if each.is_judged else 'may conflict'} with [{each.other_id}] "
            f"from {each.other_date:%Y-%m-%d}"
            for each in conflicts[:_MOST_CONFLICTS]
        )
    if memory.paths:
        yield f"for {snippet(', '.join(memory.paths), POINTER_LENGTH)}"
    if memory.refuted_at is not None:
        yield "refuted"
    elif memory.needs_review and not (memory.stale_at or memory.shelved_at):
        yield f"unconfirmed since {memory.review_baseline:%Y-%m}"
    yield from marks.cautions(
        memory, marks.place_of(asking.request.checkout, asking.request.branch)
    )


def _section(memory: Memory, reason: Injection.Reason) -> Section:
    if reason == Injection.Reason.PIN:
        return Section.PINNED
    if reason == Injection.Reason.RULE:
        return Section.RULES
    if memory.type in RULE_TYPES:
        return Section.MATCHED_RULES
    return Section.LESSONS if memory.type == Memory.Type.PROCEDURAL else Section.FACTS


def _bare(text: str) -> str:
    return one_line(text.lstrip(" \t*#`")).rstrip(".…").casefold()
