"""Makes the stored entries that search loads, and keeps them up to date."""

import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TypeVar

from django.db.models import Exists, OuterRef, Q

from memories.ids import new_id
from memories.models import Indexed, IndexEntry, Memory, MemoryPassage, Project, ProjectCounter
from memories.search import embedding
from memories.search.analysis import ANALYSER_VERSION
from memories.search.encoder import Encoder, quantise
from memories.search.entries import pack_terms, text_of
from memories.search.passages import split
from memories.transactions import writing_to

Row = TypeVar("Row", bound=Indexed)

_BATCH = 32
LONG = 120  # Words, stop words aside. The model reads about that many.


def prepare_entry(memory: Memory) -> Future[IndexEntry]:
    """An unsaved entry, with a vector if the model is ready. Call it outside the transaction."""
    entry, encoder = IndexEntry(memory=memory, analyser=ANALYSER_VERSION), embedding.ready_encoder()
    finished = embedding.meanwhile(lambda: embedded(entry, text_of(memory), encoder))
    entry.terms, entry.length = pack_terms(memory)
    return finished


def prepare_entries(memories: Iterable[Memory], *, embed: bool = True) -> list[IndexEntry]:
    """Entries for `bulk_create`. Without `embed`, their vectors are left to the backlog."""
    encoder = embedding.ready_encoder() if embed else None
    return [_entry(memory, encoder) for memory in memories]


def embed_backlog(budget_seconds: float) -> int:
    """Renews missing and outdated entries for about that long. Returns how many it renewed."""
    embedding.start_loading()
    encoder = embedding.ready_encoder()
    deadline = time.monotonic() + budget_seconds
    renewed = 0
    while ids := _outdated_ids(encoder):
        entries = []
        for memory in Memory.objects.filter(id__in=ids).select_related("project", "index_entry"):
            entries.append(_renewed_entry(memory, encoder))
            if time.monotonic() >= deadline:
                break
        renewed += _store(entries)
        if time.monotonic() >= deadline:
            break
    return renewed


def split_next() -> int:
    """Gives one long memory its passages. They are for the model: keywords find the whole."""
    encoder = embedding.ready_encoder()
    unsplit = IndexEntry.objects.filter(is_split=False, length__gte=LONG)
    entry = encoder and unsplit.select_related("memory__project").order_by("length").first()
    if not entry:
        return 0
    memory, passages = entry.memory, prepare_passages(entry, encoder)
    with writing_to(memory.project) as revision:
        if Memory.objects.filter(id=memory.id, digest=memory.digest).update(revision=revision):
            entry.passages.all().delete()
            MemoryPassage.objects.bulk_create(passages)
        unsplit.filter(pk=entry.pk).update(is_split=True)
    return 1


def prepare_passages(entry: IndexEntry, encoder: Encoder | None) -> list[MemoryPassage]:
    memory, passages = entry.memory, []
    for number, text in enumerate(split(memory.content), 1):
        terms, length = pack_terms(memory, text)
        passage = MemoryPassage(
            entry=entry, number=number, terms=terms, length=length, analyser=ANALYSER_VERSION
        )
        passages.append(embedded(passage, f"{memory.title}\n\n{text}", encoder))
    return passages


def embedded(row: Row, text: str, encoder: Encoder | None) -> Row:
    if encoder:
        with embedding.tolerating_failure():
            row.vector = quantise(encoder.embed(text))
            row.model = encoder.fingerprint
    return row


def embedding_backlog(projects: Iterable[Project]) -> int:
    """How many of these projects' memories wait for a vector. None do with the model off."""
    if embedding.is_off():
        return 0
    encoder = embedding.ready_encoder()
    waiting = of_other_models(encoder) if encoder else [Q(model="")]
    # With a join, SQLite would start from all of the projects' memories.
    in_reach = Memory.objects.filter(id=OuterRef("memory"), project__in=projects)
    return sum(IndexEntry.objects.filter(some, Exists(in_reach)).count() for some in waiting)


def force_rebuild(project: Project) -> None:
    """Makes every process load the project afresh. Whatever rewrites a stored text must."""
    with writing_to(project):
        ProjectCounter.objects.filter(project=project).update(epoch=new_id())


def _entry(memory: Memory, encoder: Encoder | None) -> IndexEntry:
    terms, length = pack_terms(memory)
    entry = IndexEntry(memory=memory, terms=terms, length=length, analyser=ANALYSER_VERSION)
    return embedded(entry, text_of(memory), encoder)


def _renewed_entry(memory: Memory, encoder: Encoder | None) -> IndexEntry:
    old: IndexEntry | None = getattr(memory, "index_entry", None)
    if old and (encoder is None or old.model == encoder.fingerprint):
        entry = _entry(memory, None)
        entry.vector, entry.model = old.vector, old.model
        return entry
    entry = _entry(memory, encoder)
    # Marked even without a vector, so that a text the model fails on cannot block the rest.
    entry.model = encoder.fingerprint if encoder else ""
    return entry


def of_other_models(encoder: Encoder) -> list[Q]:
    """Each range, asked alone, uses an index. "Not equal" would read the whole table."""
    return [Q(model__lt=encoder.fingerprint), Q(model__gt=encoder.fingerprint)]


def _outdated_ids(encoder: Encoder | None) -> list[str]:
    entries = IndexEntry.objects.values_list("memory_id", flat=True)
    for some in (Q(analyser__lt=ANALYSER_VERSION), *(of_other_models(encoder) if encoder else ())):
        if ids := list(entries.filter(some)[:_BATCH]):
            return ids
    if IndexEntry.objects.count() == Memory.objects.count():
        return []
    return list(Memory.objects.filter(index_entry=None).values_list("id", flat=True)[:_BATCH])


def _store(entries: list[IndexEntry]) -> int:
    by_project = defaultdict(list)
    for entry in entries:
        by_project[entry.memory.project].append(entry)
    stored = 0
    for project, batch in by_project.items():
        with writing_to(project) as revision:
            memories = Memory.objects.filter(id__in=[entry.memory_id for entry in batch])
            # One that was erased meanwhile must not get the terms of its old text back.
            digests = dict(memories.values_list("id", "digest"))
            intact = [each for each in batch if digests.get(each.memory_id) == each.memory.digest]
            IndexEntry.objects.bulk_create(
                intact,
                update_conflicts=True,
                unique_fields=["memory"],
                update_fields=["terms", "length", "analyser", "vector", "model", "is_split"],
            )
            memories.update(revision=revision)
        stored += len(intact)
    return stored
