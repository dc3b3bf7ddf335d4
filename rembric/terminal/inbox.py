"""The dashboard's inbox, for a person at a terminal. No agent may even read what is held there."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.db.models import prefetch_related_objects

from memories import clock, journal, lifecycle, limits, proposals
from memories.access import Actor
from memories.admin.base import pages_of
from memories.errors import Conflict, InvalidInput
from memories.governance import curation
from memories.judgments import relations
from memories.judgments.confirmations import confirm_memories
from memories.models import JournalEntry, Memory, Proposal, Relation
from memories.transactions import writing_to
from rembric.dashboard.inbox import SOURCES, Source
from rembric.terminal import prefixes, rows
from rembric.terminal.base import InProjects, Paged, Proof, TerminalView
from rembric.terminal.edits import Wording, reworded
from sessions_app.api.fields import Text

Decide = Callable[[Actor, Any, str | None], JournalEntry]
EDIT = "edit"


def _verdict(verb: str) -> Decide:
    def judge(actor: Actor, pair: Relation, reason: str | None) -> JournalEntry:
        return relations.judge(actor, pair.project, pair.id, relations.Verdict(verb, reason)).entry

    return judge


DECISIONS: dict[type, dict[str, Decide]] = {
    Proposal: {"approve": proposals.approve, "reject": proposals.reject},
    Relation: {
        "first": _verdict(Relation.Verb.SUPERSEDES),
        "second": lambda actor, pair, reason: relations.keep_target(actor, pair, reason).entry,
        "both": _verdict(Relation.Verb.COMPATIBLE),
        "unrelated": _verdict(Relation.Verb.NOT_CONFLICT),
    },
    Memory: {
        "confirm": lambda actor, row, reason: (
            confirm_memories(actor, row.project, [row.id], reason=reason).entry
        ),
        "archive": lambda actor, row, reason: lifecycle.archive_memories(
            actor, row.project, [row.id], reason
        ),
    },
}


class ListInbox(TerminalView):
    """What waits for a person, or with `id` that one item."""

    class Takes(Paged, Proof):
        id = Text(max_length=limits.NAME, required=False)

    def answer(self) -> dict[str, Any]:
        self.act_as_person()
        if "id" in self.asked:
            return {"rows": [_item(self.actor, *_find(self))], "more": False}
        projects = [each for each in self.projects() if not each.is_archived]
        start, end = self.asked["offset"], self.asked["offset"] + self.asked["limit"]
        found: list[tuple[Source, Any]] = []
        for source in SOURCES:
            waiting = list(source.rows(projects)[: end + 1 - len(found)])
            prefetch_related_objects(waiting, *source.related)
            found += [(source, row) for row in waiting]
        items = [_item(self.actor, *each) for each in found[start:end]]
        return {"rows": items, "more": len(found) > end}


class DecideItem(TerminalView):
    """Decides on an item, if it is still as it was `seen`."""

    class Takes(InProjects, Proof):
        id = Text(max_length=limits.NAME)
        seen = Text(max_length=limits.NAME)
        decision = Text(max_length=limits.NAME)
        reason = Text(max_length=limits.REASON, required=False)
        wording = Wording(required=False)

    def answer(self) -> dict[str, Any]:
        self.act_as_person()
        _, row = _find(self)
        self.actor.require_curator(row.project)
        decision, reason = self.asked["decision"], self.asked.get("reason")
        if decision not in _decisions_on(row):
            raise InvalidInput(f"For this item, choose one of {', '.join(_decisions_on(row))}.")
        # These two embed, which is too slow for a lock, and check the row again themselves.
        with nullcontext() if decision in ("approve", EDIT) else writing_to(row.project):
            _, row = _find(self)
            if pages_of(type(row)).seen(row) != self.asked["seen"]:
                raise Conflict("It has changed since it was shown, so nothing was done.")
            if decision == EDIT:
                entry = _edit(self.actor, row, self.asked.get("wording", {}), reason)
            else:
                entry = DECISIONS[type(row)][decision](self.actor, row, reason)
        return {"entry": entry and entry.id}


class UndoDecision(TerminalView):
    """Undoes an entry of the journal."""

    class Takes(InProjects, Proof):
        id = Text(max_length=limits.NAME)

    def answer(self) -> dict[str, Any]:
        self.act_as_person()
        entries = JournalEntry.objects.filter(project__in=self.projects())
        _, entry = prefixes.find(self.asked["id"], {"decision": entries})
        return {"outcome": journal.outcome_of([journal.undo(self.actor, entry)])}


def _find(view: TerminalView) -> tuple[Source, Any]:
    projects = [each for each in view.projects() if not each.is_archived]
    waiting = {source.name: source.rows(projects) for source in SOURCES}
    name, row = prefixes.find(view.asked["id"], waiting, " in the inbox")
    return next(source for source in SOURCES if source.name == name), row


def _decisions_on(row: Any) -> list[str]:
    is_text = isinstance(row, Proposal) and bool(row.text) and row.kind != "memory_archive"
    return [*DECISIONS[type(row)], *([EDIT] if is_text or isinstance(row, Memory) else [])]


def _edit(
    actor: Actor, row: Memory | Proposal, wording: dict[str, Any], reason: str | None
) -> JournalEntry | None:
    if isinstance(row, Memory):
        return curation.revise_memory(actor, row, reworded(row, wording), reason).entry
    if "type" in wording:
        raise InvalidInput("The type of a proposal cannot be changed.")
    edit = proposals.Edit(wording.get("title"), wording.get("content"), wording.get("tags"))
    return proposals.approve(actor, row, reason, edit=edit)


def _item(actor: Actor, source: Source, row: Any) -> rows.Row:
    item = {
        "id": row.id,
        "project": rows.name_of(row.project),
        "createdAt": clock.iso(row.created_at),
        "author": row.actor_name,
        "kind": source.name,
        "label": source.label,
        "title": source.title(row),
        "seen": pages_of(type(row)).seen(row),
        "decisions": _decisions_on(row) if actor.curates else [],
    }
    if isinstance(row, Relation):
        memories = [row.source, row.target]
        item |= {"question": "Which should stay?", "reason": row.reason}
    elif isinstance(row, Proposal):
        memories = list(actor.visible(row.memories.select_related("project", "author")))
        # A verdict reads from its source to its target.
        memories.sort(key=lambda memory: (memory.id != row.details.get("source"), memory.id))
        item |= {"question": f"{proposals.label_of(row)}?", "details": row.details}
        item["wording"] = {"content": row.text}
        if row.title and row.kind != "judgment_verdict":
            item["wording"]["title"] = row.title
        if "tags" in row.details:
            item["wording"]["tags"] = row.details["tags"]
    else:
        memories = [row]
        latest = row.confirmations.filter(withdrawn=False).order_by("created_at", "id").last()
        reason = latest.reason if latest and row.refuted_at else None
        reason = reason or (row.stale_at and "It cites code that is no longer there.")
        item |= {"question": "Does this still hold?", "reason": reason}
        item["author"] = rows.memory_row(row)["author"]
    return item | {"memories": list(map(rows.memory_row, memories))}
