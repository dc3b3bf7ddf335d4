"""Searching memories: by identifier, by rank, or newest first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from django.db import connection
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from memories.access import Actor
from memories.models import Entity, Memory, Project
from memories.models.memory import MemoryQuerySet
from memories.search import embedding
from memories.search.analysis import analyse_query
from memories.search.entries import tag_term, topic_term
from memories.search.index import current_snapshots
from memories.search.ranking import rank
from memories.search.snapshot import STATUS_CODES, TYPE_CODES


@dataclass(frozen=True)
class Query:
    """`strict` is for recall before a prompt: it keeps only what is clearly about the text.

    `explain` also returns what the gate cut.
    """

    text: str | None = None
    entity: str | None = None
    type: str | None = None
    tag: str | None = None
    topic_key: str | None = None
    status: str | None = None
    limit: int | None = None
    offset: int = 0
    strict: bool = False
    explain: bool = False

    @property
    def page_size(self) -> int:
        return self.limit or (400 if self.entity else 8)

    @property
    def statuses(self) -> list[str]:
        if self.status:
            return [self.status]
        return ["active", "superseded"] if self.entity or self.topic_key else ["active"]


@dataclass(frozen=True)
class Hit:
    """`score` orders one search's hits, and is the sum of the four shares after it.

    `relevance`, from 0 to 1, can be compared between searches. Unranked hits have neither.
    """

    memory: Memory
    score: float | None = None
    keyword: float = 0
    vector: float = 0
    context: float = 0
    boost: float = 0
    relevance: float | None = None


@dataclass(frozen=True)
class Page:
    hits: list[Hit] = field(default_factory=list)
    cut: list[Hit] = field(default_factory=list)
    abstained: bool = False
    abstain_reason: str | None = None
    gate_shortened: bool = False
    via_entity: bool = False
    entity_index_draining: bool = False


def search_memories(actor: Actor, projects: Sequence[Project], query: Query) -> Page:
    for project in projects:
        actor.require_read(project)
    text = (query.text or "").strip()
    window = slice(query.offset, query.offset + query.page_size)
    if text and not query.entity:
        return _ranked(projects, query, text, window)
    memories = _filtered(projects, query).newest_first()
    if not query.entity:
        return Page([Hit(memory) for memory in memories[window]])
    linked = Entity.objects.filter(project__in=projects, value=query.entity.strip())
    found = [
        Hit(memory)
        for memory in memories.filter(id__in=linked.values("memory_id"))
        if text.casefold() in f"{memory.title}\n{memory.content}".casefold()
    ]
    return Page(found[window], via_entity=True)


def _filtered(projects: Sequence[Project], query: Query) -> MemoryQuerySet:
    memories = Memory.objects.filter(project__in=projects, status__in=query.statuses)
    if query.type:
        memories = memories.filter(type=query.type)
    if query.topic_key:
        memories = memories.filter(topic_key=query.topic_key)
    if query.tag and connection.features.supports_json_field_contains:
        memories = memories.filter(tags__contains=[query.tag])
    elif query.tag:
        sql = "EXISTS (SELECT 1 FROM json_each(tags) WHERE value = %s)"
        memories = memories.filter(RawSQL(sql, [query.tag], BooleanField()))
    return memories


def _ranked(projects: Sequence[Project], query: Query, text: str, window: slice) -> Page:
    encoder = embedding.ready_encoder()
    snapshots = [each for each in current_snapshots(projects, encoder) if each.size]
    masks = []
    for snapshot in snapshots:
        mask = np.isin(snapshot["status"], [STATUS_CODES[name] for name in query.statuses])
        if query.type:
            mask &= snapshot["type"] == TYPE_CODES[query.type]
        if query.tag:
            mask &= snapshot.holding(tag_term(query.tag))
        if query.topic_key:
            mask &= snapshot.holding(topic_term(query.topic_key))
        masks.append(mask)
    vector = embedding.try_to_embed(encoder, text)
    ranked = rank(snapshots, masks, analyse_query(text), vector) if snapshots else []
    if not ranked:
        return Page(abstained=True, abstain_reason="No memory matches the query.")
    memories = Memory.objects.in_bulk([each.id for each in ranked[window]])
    shown = [(memories[id], score) for id, score in ranked[window] if id in memories]
    return Page([Hit(memory, score, score, relevance=min(1, score)) for memory, score in shown])
