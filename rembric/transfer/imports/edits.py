"""What has changed in notes since they were last imported.

A memory names the file that it came from. One whose text is no longer in any file that was read is
outdated: a sync gives it the most similar new text as its successor, or else archives it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet

from memories import journal, limits, proposals
from memories.errors import InvalidInput
from memories.lifecycle import reactivate, retire, stamp
from memories.models import Change, JournalEntry, Memory, Project, Proposal
from rembric.models import ImportedRow
from rembric.transfer import kinds
from rembric.transfer.imports.admission import sameness
from rembric.transfer.imports.builder import Built, held_id
from rembric.transfer.imports.ledger import Ledger
from rembric.transfer.imports.plans import Plan, find_target
from rembric.transfer.imports.report import Report
from rembric.transfer.readers.records import Coverage, Note, Record
from rembric_client.text import snippet

ACTION = "memory_sync"
STILL_LIVE = "It is no longer in the file, and is still live here. --sync replaces or archives it."

_ALIKE = 0.3  # The share of words in common from which a new text is taken for an edit.
_MOST_COMPARISONS = 250_000
_CHUNK = 500

Key = tuple[str | None, ...]


class _Text(NamedTuple):
    """A text that the files hold now. Only one that may be an edit has a `title` and `words`.

    `job` is the import without a sync that has stored it already, if one has.
    """

    source: str
    loaded_by: set[str]
    held_id: str = ""
    title: str = ""
    words: frozenset[str] = frozenset()
    job: str = ""


class _Earlier(NamedTuple):
    id: str
    source: str
    loaded_by: list[str]


class Edits:
    def __init__(self, plan: Plan, coverage: Coverage, ledger: Ledger) -> None:
        self.plan, self.coverage, self.ledger, self.actor = plan, coverage, ledger, ledger.actor
        self.texts: dict[Key, _Text] = {}
        shared = find_target(plan.mapping.get("", ""))
        private = find_target(kinds.PRIVATE + plan.owner.username)
        targets = {shared, private, *map(find_target, plan.mapping.values())}
        self.projects = [each for each in targets if each and self.actor.can_write(each)]
        found = self._from_these_files(shared)
        self.earlier = {  # Read before the import adds to them.
            row[:3]: _Earlier(*row[3:])
            for row in found.values_list("project", "only_in", "digest", *_Earlier._fields)
            if not row[4] or row[4] in coverage
        }
        # An import without a sync leaves an edit beside the old text, for a sync to link later.
        rows = ImportedRow.objects.filter(kind="memory", key__in=found.values("id"))
        unsynced = rows.filter(job__choices__sync__isnull=True).values_list("key", "job")
        self.jobs: dict[str, str] = dict(unsynced) if plan.sync and self.earlier else {}

    def wants(self, record: Record) -> bool:
        return bool(self.earlier or self.plan.sync or record.fields.get("loaded_by"))

    def see(self, record: Record, build: Callable[[], Built]) -> None:
        try:
            memory = build().row
        except InvalidInput:
            self.coverage.spared.add(record.fields.get("source", ""))
            raise
        if not memory.is_active:
            return
        text, earlier = _Text(memory.source, set()), self.earlier.get(sameness(memory))
        job = self.jobs.get(earlier.id, "") if earlier else ""
        if self.plan.sync and (job or not earlier):
            text = _Text(text.source, set(), held_id(memory), memory.title, _words(memory), job)
        self.texts.setdefault(sameness(memory), text).loaded_by.update(memory.loaded_by)

    def settle(self, report: Report) -> None:
        homes = {key[0] for key in self.texts} | {key[0] for key in self.earlier}
        for project in Project.objects.filter(id__in=homes).order_by("id"):
            with self.ledger.writing([project]) as revisions:
                changes = list(self._settle(project, revisions.get(project.id, 0), report))
                if changes:
                    entry = journal.record(self.actor, ACTION, project, changes)
                    self.ledger.changed(journal.change("sync", entry.id, {}, {}))

    def _from_these_files(self, shared: Project | None) -> QuerySet[Memory]:
        # Release 1.0 noted the path only on the import.
        fingerprint = self.plan.fingerprint(self.plan.source.path)
        imported = ImportedRow.objects.filter(job__fingerprint=fingerprint, kind="memory")
        ours = Q(source="", id__in=imported.values("key"))
        for source in filter(None, self.coverage.sources):
            ours |= Q(source__startswith=source)
        found = Memory.objects.active().filter(ours, project__in=self.projects)
        return found.filter(Q(only_in=None) | Q(only_in=shared))

    def _settle(self, project: Project, revision: int, report: Report) -> Iterator[Change]:
        is_held, is_dry = self.plan.holds(self.actor, project), self.ledger.is_dry
        texts = {key: text for key, text in self.texts.items() if key[0] == project.id}
        changed = {} if is_held else {k: t for k, t in texts.items() if self._differs(k, t)}
        stored: dict[Key, Memory] = {}
        for memory in _among(project.memories.all(), "digest", [key[2] for key in changed]):
            if sameness(memory) in changed and (memory.is_active or sameness(memory) not in stored):
                stored[sameness(memory)] = memory
        for key, memory in stored.items():
            if self.plan.sync and not memory.is_active and _was_synced_away(memory):
                report.edits["restored"] += 1
                if not is_dry:
                    yield reactivate(memory, revision)
                    stamp(memory, revision, source=texts[key].source)
            if memory.is_active and not is_dry:
                self._follow(memory, texts[key], revision)

        gone = [
            earlier.id
            for key, earlier in self.earlier.items()
            if key[0] == project.id and not (key in texts or self.coverage.spares(earlier.source))
        ]
        outdated = list(_among(Memory.objects.active().order_by("created_at"), "id", gone))
        successors = _successors(outdated, {k: t for k, t in texts.items() if t.words}, self.jobs)
        for memory in outdated:
            where = f"{memory.id}, {snippet(memory.title, 40)}"
            successor = successors.get(memory.id, ())
            if not self.plan.sync:
                report.note(Note(where, "outdated", STILL_LIVE))
            elif is_held:
                report.note(Note(where, "held", "Its change waits in the inbox."))
                if not is_dry:
                    self._propose(memory, texts.get(successor))
            elif is_dry:
                report.edits["replaced" if successor else "archived"] += 1
            else:
                alike = project.memories.filter(digest__in=successor[2:])
                heir = next((m for m in alike if m.is_active and sameness(m) == successor), None)
                report.edits["replaced" if heir else "archived"] += 1
                yield retire(memory, revision, successor=heir)

    def _differs(self, key: Key, text: _Text) -> bool:
        if (earlier := self.earlier.get(key)) is None:
            return bool(self.plan.sync or text.loaded_by)
        return (earlier.source, set(earlier.loaded_by)) != (text.source, text.loaded_by)

    def _follow(self, memory: Memory, text: _Text, revision: int) -> None:
        """The text may have moved to another file, or stand in several that other hosts load."""
        source, hosts = memory.source, text.loaded_by | set(memory.loaded_by)
        if sameness(memory) in self.earlier and not self.coverage.spares(source):
            source, own = text.source, text.source.partition(":")[0]
            hosts = text.loaded_by | {host for host in hosts if "@" in host and host != own}
        loaded_by = sorted(hosts)[: limits.LOADING_HOSTS]
        if (source, loaded_by) != (memory.source, memory.loaded_by):
            stamp(memory, revision, source=source, loaded_by=loaded_by)

    def _propose(self, memory: Memory, successor: _Text | None) -> None:
        waiting = memory.project.proposals.filter(status=Proposal.Status.PENDING)
        if successor and (save := waiting.filter(id=successor.held_id).first()):
            save.details["replaces"] = [memory.id]
            save.save(update_fields=["details"])
            save.memories.add(memory)
            return
        archive = proposals.Proposed(
            kind="memory_archive",
            text="It is no longer in its file.",
            details={"ids": [memory.id]},
            memories=[memory],
        )
        proposals.propose(self.actor, memory.project, [archive], Proposal.Origin.IMPORTED)


@journal.reverts("sync")
def _revert_sync(change: Change, undoing: journal.Undoing) -> None:
    """An import's entry has no project, so each project's part of a sync has its own."""
    entry = JournalEntry.objects.filter(id=change.subject_id, undone_by=None).first()
    if entry is not None:
        undoing.skipped.extend(journal.undo(undoing.actor, entry).skipped)


def _successors(
    outdated: Sequence[Memory], new: dict[Key, _Text], jobs: dict[str, str]
) -> dict[str, Key]:
    """Within each file, the most alike are paired first."""
    by_source = defaultdict(list)
    for key, text in new.items():
        by_source[text.source].append((key, text))
        by_source[""].append((key, text))
    pairs, budget = [], _MOST_COMPARISONS
    for memory in outdated:
        words, rivals = _words(memory), by_source[memory.source]
        if (budget := budget - len(rivals)) < 0:
            break
        for key, text in rivals:
            share = len(words & text.words) / max(1, len(words | text.words))
            share += text.title == memory.title
            is_later = not text.job or text.job > jobs.get(memory.id, "")
            if share >= _ALIKE and is_later:
                pairs.append((share, memory.id, key))
    found: dict[str, Key] = {}
    taken = set()
    for _, id, key in sorted(pairs, key=lambda pair: -pair[0]):
        if id not in found and key not in taken:
            found[id] = key
            taken.add(key)
    return found


def _was_synced_away(memory: Memory) -> bool:
    """What a person or an agent retired stays retired, whatever the file says."""
    latest = journal.history(memory.id).first()
    return latest is not None and latest.action == ACTION


def _among(rows: QuerySet[Memory], column: str, values: Sequence[object]) -> Iterable[Memory]:
    for start in range(0, len(values), _CHUNK):
        yield from rows.filter(**{f"{column}__in": values[start : start + _CHUNK]})


def _words(memory: Memory) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", memory.content.casefold()))
