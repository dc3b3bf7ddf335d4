"""Decides which rows of a batch go in. It runs under the projects' locks, and only reads.

What this run has let in is remembered apart from the database, so a dry run decides alike.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from django.db import models

from memories import limits
from memories.governance.curation import draft_of
from memories.governance.erasure import erased_among
from memories.models import Change, Memory, Project, Prompt, Relation
from oauth.models import Token
from rembric.transfer import kinds
from rembric.transfer.imports.builder import Built, Skipped, index
from rembric.transfer.kinds import Kind
from rembric.transfer.scratch import Scratch
from sessions_app.capture.deleted import Deleted
from sessions_app.models import Checkpoint, Event, Session, SummaryVersion, Turn

HERE = "It is here already."
_ERASED = "Its text was erased here."
_TEXTS = ("content", "text", "summary")
_WITHIN_ONE_PROJECT = (Relation, kinds.REPLACEMENT.model)
_CHUNK = 500
_SAME = ("project_id", "only_in_id", "digest")


def sameness(memory: Memory) -> tuple[str | None, ...]:
    """What two memories share if one repeats the other."""
    return tuple(getattr(memory, name) for name in _SAME)


def stored(model: Any, ids: Iterable[str], column: str = "pk") -> dict[str, Any]:
    """For those of the ids that exist, one of the row's columns."""
    found: dict[str, Any] = {}
    rest = iter(set(ids))
    while chunk := list(itertools.islice(rest, _CHUNK)):
        found |= dict(model._base_manager.filter(pk__in=chunk).values_list("pk", column))
    return found


class Admission:
    def __init__(self, scratch: Scratch, *, keeps_ids: bool) -> None:
        self.scratch, self.keeps_ids = scratch, keeps_ids
        erasures = Change.objects.filter(kind="session", entry__action="erase")
        self.erased_sessions = set(erasures.values_list("subject_id", flat=True))
        self.deleted = Deleted()

    def met(self, kind: Kind, key: str, home: Project | None) -> None:
        """Notes that the source holds this row, and that it is here or about to be."""
        self.scratch.put(kind.name, key, value=[home and home.id])

    def look_up(self, batch: Sequence[Built]) -> None:
        """Reads all that `admit` needs to know of the database, in a few queries."""
        wanted = defaultdict(set)
        for built in (each for whole in batch for each in (whole, *whole.parts)):
            for column, key in _references(built):
                wanted[column.related_model].add(key)
        self.known = {
            model: stored(model, keys, "project" if model is Memory else "pk")
            for model, keys in wanted.items()
        }
        self.taken = {
            identity for kind in {b.kind for b in batch} for identity in _taken(kind, batch)
        }
        self.erased = erased_among(text for built in batch for text in _texts(built.row))
        memories = [memory for built in batch if (memory := _memory_of(built))]
        self.duplicates: dict[tuple[str | None, ...], list[tuple[str, str]]] = defaultdict(list)
        self.topics: set[tuple[str, str | None]] = set()
        for project_id in {memory.project_id for memory in memories}:
            here = Memory.objects.filter(project=project_id)
            alike = here.filter(digest__in={memory.digest for memory in memories})
            for *same, id, status in alike.values_list(*_SAME, "id", "status"):
                self.duplicates[tuple(same)].append((id, status))
            keyed = here.filter(topic_key__in={m.topic_key for m in memories if m.topic_key})
            for topic, status in keyed.values_list("topic_key", "status"):
                if status == Memory.Status.ACTIVE:
                    self.topics.add((project_id, topic))

    def admit(self, built: Built) -> None:
        """Raises `Skipped`, or leaves the row fit to be stored."""
        row, identities = built.row, list(_identities(built))
        if any(each in self.taken or self.scratch.get("taken", *each) for each in identities):
            raise Skipped(HERE)
        self._check_erased(built)
        if memory := _memory_of(built):
            self._check_duplicates(memory)
        self._resolve(built)
        built.parts = [part for part in built.parts if self._resolves(part)]
        if isinstance(row, Memory):
            self._settle_topic(built)
        elif isinstance(row, Token):
            self._settle_name(built)
        elif built.kind is kinds.REPLACEMENT:
            self._check_replacement(row)

        for identity in identities:
            self.scratch.put("taken", *identity)
        if row.pk is not None:
            self.met(built.kind, row.pk, built.home)
        if memory:
            self.scratch.put("duplicate", *sameness(memory), memory.status)

    def _check_erased(self, built: Built) -> None:
        row = built.row
        if isinstance(row, Session):
            if row.summary in self.erased:
                row.summary, row.summary_final = None, False
                built.adjustments.append("Its summary was erased here.")
            return
        outlives_session = isinstance(row, Memory | Prompt) or built.held_memory
        of_erased = getattr(row, "session_id", None) in self.erased_sessions
        if self.erased & set(_texts(row)) or (of_erased and not outlives_session):
            raise Skipped(_ERASED)
        if self._was_deleted(row):
            raise Skipped("Its person deleted it here.")

    def _was_deleted(self, row: Any) -> bool:
        match row:
            case Event():
                return self.deleted.covers(row.session_id, row.at)
            case Turn():
                return self.deleted.covers(row.session_id, row.started_at)
            case SummaryVersion() if not row.summary_final:
                return row.session_id in self.deleted.spans
            case SummaryVersion() | Checkpoint():
                return self.deleted.covers(row.session_id, row.created_at)
        return False

    def _check_duplicates(self, memory: Memory) -> None:
        """A Rembric's own history may hold the same memory twice, and keeps both."""
        duplicates = self.duplicates[sameness(memory)]
        strangers = [status for id, status in duplicates if not self.scratch.get("memory", id)]
        if self.keeps_ids:
            repeats = memory.is_active and Memory.Status.ACTIVE in strangers
        else:
            seen = self.scratch.get("duplicate", *sameness(memory), memory.status)
            repeats = bool(strangers or seen or any(s == memory.status for _, s in duplicates))
        if repeats:
            raise Skipped("The same memory is here already.")

    def _settle_name(self, built: Built) -> None:
        token = built.row
        stem = token.name[: limits.NAME - 20]
        numbered = (f"{stem}-imported-{number}" for number in itertools.count(2))
        # The first start names its own token `admin`.
        wanted = [] if token.name == "admin" else [token.name]
        for name in itertools.chain(wanted, [f"{stem}-imported"], numbered):
            if not (Token.objects.filter(name=name).exists() or self.scratch.get("name", name)):
                break
        self.scratch.put("name", name)
        if name != token.name:
            built.adjustments.append(f"Its name is taken, so it is called {name}.")
            token.name = name

    def _settle_topic(self, built: Built) -> None:
        """An import never retires a memory that is here."""
        memory = built.row
        if not (memory.is_active and memory.topic_key):
            return
        topic = memory.project_id, memory.topic_key
        if topic in self.topics or self.scratch.get("topic", *topic):
            memory.topic_key = None
            memory.digest = draft_of(memory).digest
            self._check_duplicates(memory)
            index(built)
            built.adjustments.append("Another memory holds its topic key, so it has none.")
        else:
            self.scratch.put("topic", *topic)

    def _check_replacement(self, link: Any) -> None:
        status = stored(Memory, [link.to_memory_id], "status").get(link.to_memory_id)
        if status == Memory.Status.ACTIVE or link.to_memory_id == link.from_memory_id:
            raise Skipped("The memory that it replaces is active.")

    def _resolves(self, part: Built) -> bool:
        try:
            self._check_erased(part)
            self._resolve(part)
        except Skipped:
            return False
        return True

    def _resolve(self, built: Built) -> None:
        """Empties each optional reference to a row that is not here."""
        for column in built.kind.references.values():
            if column.many_to_many:
                keys = built.links.get(column, [])
                built.links[column] = [key for key in keys if self._finds(built, column, key)]
            elif (key := getattr(built.row, column.attname)) and not self._finds(
                built, column, key
            ):
                if not column.null:
                    subject = column.related_model._meta.verbose_name
                    raise Skipped(f"The {subject} that it refers to is not here.")
                setattr(built.row, column.attname, None)

    def _finds(self, built: Built, column: Any, key: str) -> bool:
        model = column.related_model
        known = self.known[model]
        met = [known[key]] if key in known else self.scratch.get(kinds.KIND_OF[model].name, key)
        if met and built.home and isinstance(built.row, _WITHIN_ONE_PROJECT):
            return bool(met[0] == built.home.id)
        return bool(met)


def _references(built: Built) -> Iterator[tuple[Any, str]]:
    for column in built.kind.references.values():
        if column.many_to_many:
            yield from ((column, key) for key in built.links.get(column, ()))
        elif key := getattr(built.row, column.attname):
            yield column, key


def _memory_of(built: Built) -> Memory | None:
    return built.row if isinstance(built.row, Memory) else built.held_memory


def _texts(row: Any) -> list[str]:
    return [text for name in _TEXTS if (text := getattr(row, name, None))]


@cache
def _unique_columns(kind: Kind) -> list[tuple[str, ...]]:
    """The sets of columns that tell one of its rows from every other."""
    options = kind.model._meta
    groups = [
        each.fields
        for each in options.constraints
        if isinstance(each, models.UniqueConstraint) and each.condition is None
    ]
    groups += options.unique_together
    groups += [[f.name] for f in kind.fields.values() if f.primary_key or f.one_to_one]
    return [tuple(options.get_field(name).attname for name in group) for group in groups]


def _identities(built: Built) -> Iterator[tuple[Any, ...]]:
    for columns in _unique_columns(built.kind):
        values = tuple(getattr(built.row, column) for column in columns)
        if None not in values:
            yield built.kind.name, columns, *values


def _taken(kind: Kind, batch: Sequence[Built]) -> Iterator[tuple[Any, ...]]:
    for columns in _unique_columns(kind):
        rows = [built.row for built in batch if built.kind is kind]
        likely = {f"{name}__in": {getattr(row, name) for row in rows} for name in columns}
        for values in kind.model._base_manager.filter(**likely).values_list(*columns):
            yield kind.name, columns, *values
