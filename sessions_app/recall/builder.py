"""What goes into the block at each moment. What is offered first has first claim on the budget."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from memories import limits
from memories.access import Actor
from memories.models import Memory, Project
from memories.projects import recalled_with
from memories.search.index import loading_within
from rembric_client.plurals import counted
from sessions_app.block import BRIEFING, BYTES_PER_TOKEN, Block, Entry, Section, count_tokens
from sessions_app.capture.receipts import Receipt, ReceiptEntry
from sessions_app.models import Injection
from sessions_app.notes import pins
from sessions_app.prompts import subjects
from sessions_app.recall import (
    briefing,
    document,
    entries,
    leads,
    matching,
    scoped_rules,
    teammates,
    threads,
)
from sessions_app.recall.failures import entries_for_failure
from sessions_app.recall.news import news_for
from sessions_app.recall.reminders import request_to_save
from sessions_app.recall.request import Asking, RecallRequest
from sessions_app.recall.selection import Selection
from sessions_app.recall.tallies import tallies_of

SMALL_MATCHES = 3
RULES_SHARE = 0.55
LOADING_SECONDS = 0.7  # Of the 1.5 s that a hook waits.
_EXPLAINING_SECONDS = 60
STILL_LOADING = "not all was searched, since the index is still loading"


class Recalled(NamedTuple):
    block: str
    notice: str
    marks: list[str]
    receipt: dict[str, Any]
    fallback: str | None = None
    selection: Selection | None = None  # Of a prompt.


class _Extras(NamedTuple):
    fallback: str
    selection: Selection


NOTHING = Recalled("", "", [], {})


def recall(actor: Actor, project: Project, request: RecallRequest) -> Recalled:
    actor.require_read(project)
    if request.moment not in MOMENTS or project._state.adding:
        return NOTHING
    fill, most_tokens = MOMENTS[request.moment]
    asking = Asking(actor, recalled_with(actor, project), request)
    block = _new_block(asking, most_tokens)
    with loading_within(_EXPLAINING_SECONDS if request.explain else LOADING_SECONDS) as loading:
        fallback, selection = fill(block, asking) or (None, None)

    text = block.render()
    tallies = tallies_of(asking)
    reminder, reminded = request_to_save(asking, tallies)
    if reminder and block.has_room_for(reminder):
        text = f"{text}\n{reminder}".lstrip()
    news, announced = news_for(asking, tallies)
    receipt = Receipt(
        tokens=count_tokens(text),
        entries=[
            ReceiptEntry(
                id=entry.memory_id, reason=entry.reason, pointer=entry.pointer, tokens=size
            )
            for entry, size in block.entries
            if entry.memory_id
        ],
    )
    marks = [mark for entry, _ in block.entries for mark in entry.marks]
    marks += [*announced, *(reminded if reminder in text else ())]
    news += [STILL_LOADING] if loading.was_missed else []
    notice = _notice(asking, block, receipt.tokens, news)
    return Recalled(text, notice, marks, receipt.model_dump(mode="json"), fallback, selection)


def _before_prompt(block: Block, asking: Asking) -> _Extras:
    request = asking.request
    selection = Selection(asking, request.limit)  # First, since it sets the model to work.
    pinned = _Pinned(asking)
    pinned.add_to(block)
    block.offer(entries.unpinnings(asking, pinned.lines))
    block.offer(entries.retractions(asking))

    matches = entries.match_entries(asking, selection.hits)
    block.offer(matches[:SMALL_MATCHES], share=0.5 if request.briefing else 1)
    if request.briefing:
        briefing.add_rules(block, asking, RULES_SHARE)
    picked_up = threads.picked_up(asking)
    block.offer(picked_up)
    if request.briefing or subjects.asks_to_catch_up(request.text):
        block.offer(briefing.handoff_entries(asking), share=0.4)
        block.offer(() if picked_up else threads.thread_entries(asking, selection))
        block.offer(briefing.latest_checkpoint(asking))
    block.offer(matches)
    block.offer(leads.for_prompt(asking, selection))
    if not selection.subject.is_by_program:
        _add_file_rules(block, asking, scoped_rules.for_files_named(asking, request.text))
        block.offer(teammates.for_prompt(asking))

    fallback = _new_block(asking, limits.RECALL_TOKENS)
    pinned.add_to(fallback, in_full=True)
    return _Extras(fallback.render(), selection)


def _after_compaction(block: Block, asking: Asking) -> None:
    _Pinned(asking).add_to(block)
    briefing.add_rules(block, asking, RULES_SHARE)
    block.offer(briefing.own_progress(asking))
    block.offer(_matches(asking, SMALL_MATCHES))


def _for_subagent(block: Block, asking: Asking) -> None:
    _Pinned(asking).add_to(block)
    briefing.add_rules(block, asking, RULES_SHARE)
    block.offer(_matches(asking, SMALL_MATCHES))


def _on_file(block: Block, asking: Asking) -> None:
    block.offer(teammates.for_files(asking, asking.request.files), share=0.5)
    _add_file_rules(block, asking, scoped_rules.for_files(asking, asking.request.files))
    found = matching.about_files(asking, asking.request.files)
    _add_few(block, asking, (memory for memory in found if not asking.was_shown(memory.id)))
    block.offer(leads.for_files(asking, asking.request.files))


def _before_command(block: Block, asking: Asking) -> None:
    """A rule is repeated in full even if it was seen: the warning's worth is in its timing."""
    _add_few(block, asking, matching.about_command(asking, asking.request.command), in_full=True)


def _after_failure(block: Block, asking: Asking) -> None:
    block.offer(entries_for_failure(asking, SMALL_MATCHES))


MOMENTS: dict[str, tuple[Callable[[Block, Asking], _Extras | None], int]] = {
    "prompt": (_before_prompt, limits.RECALL_TOKENS),
    "restore": (_after_compaction, limits.RECALL_TOKENS),
    "subagent": (_for_subagent, 600),
    "file": (_on_file, 400),
    "command": (_before_command, 300),
    "failure": (_after_failure, 400),
    "document": (document.fill, limits.RECALL_TOKENS),
}


class _Pinned:
    def __init__(self, asking: Asking) -> None:
        self.asking = asking
        self.lines = pins.pins_in_force(
            asking.actor,
            asking.projects,
            branch=asking.request.branch,
            session_id=asking.request.session,
        )
        self.memories = list(filter(asking.reaches, pins.pinned_memories(asking.projects)))

    def add_to(self, block: Block, *, in_full: bool = False) -> None:
        block.offer(entries.pin_entry(self.asking, pin) for pin in self.lines)
        # One that does not fit now will on a later prompt, when the others are pointers.
        block.offer(
            (
                entries.memory_entry(self.asking, memory, Injection.Reason.PIN, in_full=in_full)
                for memory in self.memories
            ),
            share=0.6,
        )


def _matches(asking: Asking, limit: int) -> list[Entry]:
    return entries.match_entries(asking, Selection(asking, limit).hits)


def _add_file_rules(block: Block, asking: Asking, rules: list[Memory]) -> None:
    unseen = (rule for rule in rules if not asking.was_shown(rule.id))
    block.offer(entries.memory_entry(asking, rule) for rule in unseen)


def _add_few(
    block: Block, asking: Asking, memories: Iterable[Memory], *, in_full: bool = False
) -> None:
    few = list(memories)[:SMALL_MATCHES]
    text = " ".join([asking.request.command, *asking.request.files])
    block.offer(entries.entry_about(asking, memory, text, in_full=in_full) for memory in few)


def _new_block(asking: Asking, most_tokens: int) -> Block:
    tokens = min(asking.request.budget, most_tokens)
    return Block(asking.project.slug, min(tokens * BYTES_PER_TOKEN, asking.request.max_bytes))


def _notice(asking: Asking, block: Block, tokens: int, news: list[str]) -> str:
    shown = [entry for entry, _ in block.entries]
    pinned = sum(entry.section == Section.PINNED for entry in shown)
    led = sum(entry.section == Section.LEADS for entry in shown)
    retracted = sum(entry.section == Section.RETRACTED for entry in shown)
    memories = sum(bool(entry.memory_id) and entry.section != Section.PINNED for entry in shown)
    first = asking.request.briefing and asking.request.moment == "prompt"
    briefed = any(entry.section.tag == BRIEFING for entry in shown)
    parts = [
        first and f"project {asking.project.slug}",
        briefed and ("restored" if asking.request.moment == "restore" else "briefing"),
        memories and counted(memories, "memory", "memories"),
        led and counted(led, "lead"),
        any(entry.section == Section.TEAMMATES for entry in shown) and "teammates' work",
        pinned and f"{pinned} pinned",
        retracted and f"{retracted} retracted",
        shown and f"{tokens} tok",
        *news,
    ]
    return f"rembric: {' · '.join(part for part in parts if part)}" if any(parts) else ""
