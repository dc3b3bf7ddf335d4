"""The snapshots that this process holds, caught up on each use and kept within a budget."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from memories import heap
from memories.models import Project, ProjectCounter
from memories.search.encoder import Encoder
from memories.search.records import read_records
from memories.search.snapshot import Snapshot
from memories.search.vectors import Vectors
from memories.sql import among, select_values

_LARGE_LOAD = 2_000  # Memories.


class IndexUsage(NamedTuple):
    projects: int
    memories: int
    bytes: int


class _Version(NamedTuple):
    epoch: str
    revision: int


@dataclass
class _Slot:
    snapshot: Snapshot | None = None
    updating: threading.Lock = field(default_factory=threading.Lock)


_slots: OrderedDict[str, _Slot] = OrderedDict()  # The least recently used comes first.
_slots_lock = threading.Lock()


def current_snapshots(projects: Sequence[Project], encoder: Encoder | None) -> list[Snapshot]:
    """For each project, an index that holds every write committed before the call."""
    ids = [project.id for project in projects]
    versions = _read_versions(ids)
    snapshots = []
    has_grown = False
    for id in ids:
        slot = _use_slot(id)
        snapshot = slot.snapshot
        if snapshot is None or not _is_at(snapshot, versions[id], encoder):
            snapshot, has_grown = _catch_up(id, slot, encoder), True
        snapshots.append(snapshot)
    if has_grown:
        _evict(sparing=max(snapshots, key=lambda each: each.nbytes))
    return snapshots


def usage() -> IndexUsage:
    with _slots_lock:
        held = [slot.snapshot for slot in _slots.values() if slot.snapshot]
    return IndexUsage(len(held), sum(each.size for each in held), sum(each.nbytes for each in held))


def unload() -> None:
    with _slots_lock:
        _slots.clear()


def _read_versions(project_ids: Sequence[str]) -> dict[str, _Version]:
    fields, where = ("project_id", "epoch", "revision"), among("project_id", project_ids)
    counters = select_values(ProjectCounter, fields, where, project_ids)
    return {id: _Version(epoch, revision) for id, epoch, revision in counters}


def _use_slot(project_id: str) -> _Slot:
    with _slots_lock:
        if project_id not in _slots:
            _slots[project_id] = _Slot()
        _slots.move_to_end(project_id)
        return _slots[project_id]


def _is_at(snapshot: Snapshot, version: _Version, encoder: Encoder | None) -> bool:
    return _leads_to(snapshot, version, encoder) and snapshot.revision == version.revision


def _leads_to(snapshot: Snapshot, version: _Version, encoder: Encoder | None) -> bool:
    return (
        snapshot.epoch == version.epoch
        and snapshot.revision <= version.revision
        and (encoder is None or snapshot.model == encoder.fingerprint)
    )


def _catch_up(project_id: str, slot: _Slot, encoder: Encoder | None) -> Snapshot:
    with slot.updating:
        # Read again: the thread that held the lock may have gone past what this one saw.
        version = _read_versions([project_id])[project_id]
        if slot.snapshot and not _leads_to(slot.snapshot, version, encoder):
            slot.snapshot = None
        snapshot = slot.snapshot or _empty_snapshot(version.epoch, encoder)
        if snapshot.revision < version.revision:
            size = snapshot.size
            for records in read_records(project_id, snapshot.revision, snapshot.model):
                snapshot = snapshot.updated(records)
            snapshot = replace(snapshot, revision=version.revision)
            if snapshot.size - size >= _LARGE_LOAD:
                heap.release_freed()  # A load frees about as much as the index keeps.
        # What a transaction reads may yet be rolled back, so nobody else gets to see it.
        if not connection.in_atomic_block:
            slot.snapshot = snapshot
        return snapshot


def _empty_snapshot(epoch: str, encoder: Encoder | None) -> Snapshot:
    if encoder is None:
        return Snapshot(epoch, "", Vectors.empty(0))
    return Snapshot(epoch, encoder.fingerprint, Vectors.empty(encoder.dimensions))


def _evict(sparing: Snapshot) -> None:
    """One project that alone passes the budget stays, or each search would load it again."""
    with _slots_lock:
        sizes = {id: held.nbytes for id, slot in _slots.items() if (held := slot.snapshot)}
        excess = sum(sizes.values()) - settings.INDEX_MEMORY_MB * 2**20
        for id, size in sizes.items():
            if excess > 0 and _slots[id].snapshot is not sparing:
                del _slots[id]
                excess -= size
