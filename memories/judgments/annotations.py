"""How each memory stands to others, as reads show it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from memories.lib.sql import among, select_values
from memories.models import Memory, Relation

KINDS_IN_ORDER = (
    "conflicts_with",
    "supersedes",
    "superseded_by",
    "pending_conflict",
    "scoped",
    "compatible",
    "related",
)
_FIELDS = ("source_id", "target_id", "status", "verb", "id", "reason", "confidence", "created_at")
# A memory that a curator has restored is no longer superseded, though the verdict stays on record.
_IN_EFFECT = """(verb IS NULL OR verb <> 'supersedes' OR EXISTS (
    SELECT 1 FROM memories_memory_replaces
    WHERE from_memory_id = source_id AND to_memory_id = target_id
))"""


class Annotation(NamedTuple):
    kind: str
    other_id: str
    judgment_id: str
    reason: str | None
    confidence: float | None
    created_at: datetime


def annotations_of(memory_ids: Collection[str]) -> dict[str, list[Annotation]]:
    """For each memory, its relations seen from its own end, the most telling first."""
    ends = f"{among('source_id', memory_ids)} OR {among('target_id', memory_ids)}"
    where = f"({ends}) AND {_IN_EFFECT}"
    found: dict[str, list[Annotation]] = defaultdict(list)
    for source_id, target_id, status, verb, *rest in select_values(
        Relation, _FIELDS, where, [*memory_ids, *memory_ids]
    ):
        if status == Relation.Status.ORPHANED or verb == Relation.Verb.NOT_CONFLICT:
            continue
        kind = verb or "pending_conflict"
        reverse_kind = "superseded_by" if verb == Relation.Verb.SUPERSEDES else kind
        found[source_id].append(Annotation(kind, target_id, *rest))
        found[target_id].append(Annotation(reverse_kind, source_id, *rest))
    for annotations in found.values():
        annotations.sort(key=_order)
    return found


class Conflict(NamedTuple):
    other_id: str
    other_date: datetime
    is_judged: bool


def conflicts_of(memory_ids: Collection[str]) -> dict[str, list[Conflict]]:
    """For each, the active memories that contradict it, and then those that await a verdict."""
    annotations = annotations_of(memory_ids)
    disputes = {
        id: [
            each for each in annotations[id] if each.kind in ("conflicts_with", "pending_conflict")
        ]
        for id in memory_ids
    }
    others = list({each.other_id for found in disputes.values() for each in found})
    fields, where = ("id", "occurred_at", "created_at"), f"{among('id', others)} AND status = %s"
    rows = select_values(Memory, fields, where, [*others, Memory.Status.ACTIVE]) if others else []
    dates = {id: occurred or created for id, occurred, created in rows}
    return {
        id: [
            Conflict(each.other_id, dates[each.other_id], each.kind == "conflicts_with")
            for each in found
            if each.other_id in dates
        ]
        for id, found in disputes.items()
    }


def _order(annotation: Annotation) -> tuple[int, float, str]:
    rank = KINDS_IN_ORDER.index(annotation.kind)
    return rank, -annotation.created_at.timestamp(), annotation.judgment_id
