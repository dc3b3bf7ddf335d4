"""Memories as tools show them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NotRequired

from typing_extensions import TypedDict

from memories.clock import iso
from memories.extraction.entities import Found, shown_entities
from memories.judgments.annotations import Annotation, annotations_of
from memories.lib.sql import among, select_values
from memories.models import Entity, Memory
from memories.search.query import Page
from rembric_client.text import snippet
from sessions_app.staleness.marks import cautions

SNIPPET = 350


class Marks(TypedDict, total=False):
    reviewState: str
    refuted: bool
    files: str
    paths: list[str]
    branch: str


class AnnotationRow(TypedDict):
    kind: str
    targetId: str
    status: str
    judgmentId: NotRequired[str]
    reason: NotRequired[str | None]
    confidence: NotRequired[float | None]


class EntityRow(TypedDict):
    kind: str
    value: str


class Identity(TypedDict):
    id: str
    type: str
    title: str


class Row(Identity, Marks, total=False):
    """All but the identity can be left out, by `fields` or because it does not apply."""

    scope: str
    projectId: str
    content: str
    tags: list[str]
    status: str
    createdAt: str
    occurredAt: str
    lastSeenAt: str | None
    topicKey: str | None
    pinned: bool
    reviewAfter: str | None
    relations: list[AnnotationRow]
    relationsTotal: int
    entities: list[EntityRow]
    entitiesTotal: int


class BriefRow(Identity, Marks):
    snippet: str
    status: str
    createdAt: str
    topicKey: str | None


class SearchVerdict(TypedDict):
    abstained: bool
    abstainReason: NotRequired[str]
    gateShortened: NotRequired[bool]


def marks(memory: Memory) -> Marks:
    """Warns of a memory that is overdue, refuted or narrow, or whose files have moved on."""
    found: Marks = {"reviewState": "needs_review"} if memory.needs_review else {}
    if memory.needs_review and memory.refuted_at:
        found["refuted"] = True
    if memory.file_marks and (files := "; ".join(cautions(memory))):
        found["files"] = files
    if memory.paths:
        found["paths"] = memory.paths
    if memory.branch:
        found["branch"] = memory.branch
    return found


def brief_row(memory: Memory) -> BriefRow:
    return {
        "id": memory.id,
        "type": memory.type,
        "title": memory.title,
        "snippet": snippet(memory.content, SNIPPET),
        "status": memory.status,
        "createdAt": iso(memory.created_at),
        "topicKey": memory.topic_key,
        **marks(memory),
    }


def plain_row(memory: Memory) -> Row:
    row: Row = {
        "id": memory.id,
        "scope": "project",
        "projectId": memory.project_id,
        "type": memory.type,
        "title": memory.title,
        "content": memory.content,
        "tags": memory.tags,
        "status": memory.status,
        "createdAt": iso(memory.created_at),
        "lastSeenAt": iso(memory.last_seen_at),
        "topicKey": memory.topic_key,
    }
    if memory.occurred_at:
        row["occurredAt"] = iso(memory.occurred_at)
    if memory.is_pinned:
        row["pinned"] = True
    if not memory.is_active:
        return row
    return {**row, "reviewState": "fresh", "reviewAfter": iso(memory.review_after), **marks(memory)}


def full_rows(
    memories: Sequence[Memory], relations_limit: int, *, whole_reasons: bool = False
) -> list[Row]:
    """With their relations and entities, in two queries however many there are."""
    if not memories:
        return []
    ids = [memory.id for memory in memories]
    annotations, entities = annotations_of(ids), _entities_of(ids)
    rows = [plain_row(memory) for memory in memories]
    for row in rows:
        related, mentioned = annotations[row["id"]], entities[row["id"]]
        row["relations"] = [_annotation(each, whole_reasons) for each in related[:relations_limit]]
        row["relationsTotal"] = len(related)
        row["entities"] = [{"kind": kind, "value": v} for kind, v in shown_entities(mentioned)]
        row["entitiesTotal"] = len(mentioned)
    return rows


def search_verdict(page: Page) -> SearchVerdict:
    verdict: SearchVerdict = {"abstained": page.abstained}
    if page.abstain_reason:
        verdict["abstainReason"] = page.abstain_reason
    if page.gate_shortened:
        verdict["gateShortened"] = True
    return verdict


def _annotation(annotation: Annotation, whole_reason: bool) -> AnnotationRow:
    row: AnnotationRow = {
        "kind": annotation.kind,
        "targetId": annotation.other_id,
        "status": "judged",
    }
    if annotation.kind == "pending_conflict":
        return {**row, "status": "pending", "judgmentId": annotation.judgment_id}
    reason = annotation.reason
    if reason and not whole_reason:
        reason = snippet(reason, SNIPPET)
    return {**row, "reason": reason, "confidence": annotation.confidence}


def _entities_of(memory_ids: Collection[str]) -> dict[str, list[Found]]:
    found: dict[str, list[Found]] = defaultdict(list)
    fields, where = ("memory_id", "kind", "value"), among("memory_id", memory_ids)
    for memory_id, kind, value in select_values(Entity, fields, where, [*memory_ids]):
        found[memory_id].append(Found(kind, value))
    return found
