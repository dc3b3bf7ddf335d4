"""The snapshots that this process holds, caught up on each use and kept within a budget."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from memories.lib import heap
from memories.lib.sql import among, select_values
from memories.models import ProjectCounter
from memories.search.corpus import Corpus
from memories.search.encoder import Encoder
from memories.search.removals import without_removed
from memories.search.snapshot import Snapshot

_LARGE_LOAD = 2_000  # Rows.
_FAR_BEHIND = 20  # Revisions, each of which may be a batch of an import.


class IndexUsage(NamedTuple):
    projects: int
    rows: int
    bytes: int


class _Version(NamedTuple):
    epoch: str
    revision: int
    last_removal: int
    last_forgotten: int


@dataclass
class _Slot:
    snapshot: Snapshot | None = None
    updating: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Deadline:
    at: float
    was_missed: bool = False


_slots: OrderedDict[Corpus, _Slot] = OrderedDict()  # The least recently used comes first.
_loaders: dict[tuple[Corpus, ...], threading.Thread] = {}
_slots_lock = threading.Lock()
_deadline: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def current_snapshots(corpora: Sequence[Corpus], encoder: Encoder | None) -> list[Snapshot]:
    """For each corpus, an index that holds every write committed before the call."""
    versions = _read_versions({each.project_id for each in corpora})
    deadline = _deadline.get()
    if deadline and not _load_by(deadline, corpora, encoder, versions):
        deadline.was_missed = True
        return []
    return _snapshots(corpora, encoder, versions)


@contextmanager
def loading_within(seconds: float) -> Iterator[Deadline]:
    """Inside, a search finds nothing in an index that is not loaded in time. The load goes on."""
    deadline = Deadline(time.monotonic() + seconds)
    outer = _deadline.set(deadline)
    try:
        yield deadline
    finally:
        _deadline.reset(outer)


def usage() -> IndexUsage:
    with _slots_lock:
        held = {corpus: slot.snapshot for corpus, slot in _slots.items() if slot.snapshot}
    return IndexUsage(
        len({corpus.project_id for corpus in held}),
        sum(each.size - each.absent for each in held.values()),
        sum(each.nbytes for each in held.values()),
    )


def unload() -> None:
    with _slots_lock:
        _slots.clear()


def _snapshots(
    corpora: Sequence[Corpus], encoder: Encoder | None, versions: dict[str, _Version]
) -> list[Snapshot]:
    snapshots = []
    has_grown = False
    for corpus in corpora:
        slot, version = _use_slot(corpus), versions[corpus.project_id]
        snapshot = slot.snapshot
        if not (
            snapshot
            and snapshot.revision == version.revision
            and _leads_to(snapshot, version, encoder)
        ):
            snapshot, has_grown = _catch_up(corpus, slot, encoder), True
        snapshots.append(snapshot)
    if has_grown:
        _evict(sparing=max(zip(corpora, snapshots, strict=True), key=lambda p: p[1].nbytes)[0])
    return snapshots


def _load_by(
    deadline: Deadline,
    corpora: Sequence[Corpus],
    encoder: Encoder | None,
    versions: dict[str, _Version],
) -> bool:
    slots = [(_use_slot(corpus), versions[corpus.project_id]) for corpus in corpora]
    if connection.in_atomic_block or all(_is_warm(*each, encoder) for each in slots):
        return True
    with _slots_lock:
        if (key := tuple(corpora)) not in _loaders:
            _loaders[key] = threading.Thread(target=_load, args=(key, encoder), daemon=True)
            _loaders[key].start()
        loader = _loaders[key]
    loader.join(max(0, deadline.at - time.monotonic()))
    return not loader.is_alive()


def _is_warm(slot: _Slot, version: _Version, encoder: Encoder | None) -> bool:
    snapshot = slot.snapshot
    is_near = snapshot is not None and version.revision - snapshot.revision <= _FAR_BEHIND
    return is_near and _leads_to(snapshot, version, encoder)


def _load(corpora: tuple[Corpus, ...], encoder: Encoder | None) -> None:
    try:
        current_snapshots(corpora, encoder)
    finally:
        with _slots_lock:
            del _loaders[corpora]
        connection.close()


def _read_versions(project_ids: Collection[str]) -> dict[str, _Version]:
    fields, where = ("project_id", *_Version._fields), among("project_id", project_ids)
    counters = select_values(ProjectCounter, fields, where, list(project_ids))
    return {id: _Version(*version) for id, *version in counters}


def _use_slot(corpus: Corpus) -> _Slot:
    with _slots_lock:
        if corpus not in _slots:
            _slots[corpus] = _Slot()
        _slots.move_to_end(corpus)
        return _slots[corpus]


def _leads_to(snapshot: Snapshot | None, version: _Version, encoder: Encoder | None) -> bool:
    """Whether catching up will do. One that is mostly deleted rows is better loaded afresh."""
    return (
        snapshot is not None
        and snapshot.epoch == version.epoch
        and version.last_forgotten <= snapshot.revision <= version.revision
        and (encoder is None or snapshot.model == encoder.fingerprint)
        and snapshot.absent <= max(snapshot.size // 2, _LARGE_LOAD)
    )


def _catch_up(corpus: Corpus, slot: _Slot, encoder: Encoder | None) -> Snapshot:
    with slot.updating:
        # Read again: the thread that held the lock may have gone past what this one saw.
        [version] = _read_versions([corpus.project_id]).values()
        if not _leads_to(slot.snapshot, version, encoder):
            slot.snapshot = None
        snapshot = slot.snapshot or _empty_snapshot(corpus, version.epoch, encoder)
        if snapshot.revision < version.revision:
            size = snapshot.size
            if size and snapshot.revision < version.last_removal:
                snapshot = without_removed(snapshot, corpus.project_id, version.revision)
            for records in corpus.read(snapshot.revision, snapshot.model):
                snapshot = snapshot.updated(records)
            snapshot = replace(snapshot, revision=version.revision)
            if snapshot.size - size >= _LARGE_LOAD:
                heap.release_freed()  # A load frees about as much as the index keeps.
        # What a transaction reads may yet be rolled back, so nobody else gets to see it.
        if not connection.in_atomic_block:
            slot.snapshot = snapshot
        return snapshot


def _empty_snapshot(corpus: Corpus, epoch: str, encoder: Encoder | None) -> Snapshot:
    if encoder is None:
        return Snapshot.empty(corpus.traits, epoch)
    return Snapshot.empty(corpus.traits, epoch, encoder.fingerprint, encoder.dimensions)


def _evict(sparing: Corpus) -> None:
    """One project that alone passes the budget stays, or each search would load it again."""
    with _slots_lock:
        sizes = {corpus: held.nbytes for corpus, slot in _slots.items() if (held := slot.snapshot)}
        excess = sum(sizes.values()) - settings.INDEX_MEMORY_MB * 2**20
        for corpus, size in sizes.items():
            if excess > 0 and corpus.project_id != sparing.project_id:
                del _slots[corpus]
                excess -= size
