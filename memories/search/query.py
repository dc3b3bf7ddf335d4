"""Searching memories: by identifier, by rank, or newest first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from operator import or_

import numpy as np

from memories import limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.extraction.entities import entity_backlog
from memories.extraction.tags import spelled_tag
from memories.models import Entity, Memory, Project
from memories.models.memory import MemoryQuerySet
from memories.search import gate
from memories.search.boosts import standing
from memories.search.chatter import is_chatter
from memories.search.columns import Mask, Rows, first_of_each, is_among
from memories.search.corpus import WHOLE
from memories.search.entries import tag_term, topic_term
from memories.search.excerpts import excerpt
from memories.search.passages import split
from memories.search.ranking import Probe, Ranking, rank
from memories.search.records import STATUS_CODES, TYPE_CODES, load_memories, memory_scope
from memories.search.scope import Scope
from rembric_client.text import repair

ANY_STATUS = "all"

_FURTHEST_OFFSET = 2**31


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
    def window(self) -> slice:
        return slice(self.offset, self.offset + self.page_size)

    @property
    def statuses(self) -> list[str]:
        if self.status == ANY_STATUS:
            return list(STATUS_CODES)
        if self.status:
            return [self.status]
        return ["active", "superseded"] if self.entity or self.topic_key else ["active"]

    def checked(self) -> "Query":
        """With text that every database can take. A strict query past the limit is cut instead."""
        if self.type and self.type not in TYPE_CODES:
            raise InvalidInput(f"type: choose one of {', '.join(TYPE_CODES)}.")
        if self.status and self.status not in (*STATUS_CODES, ANY_STATUS):
            raise InvalidInput(f"status: choose one of {', '.join(STATUS_CODES)}.")
        if self.offset < 0 or self.page_size < 0:
            raise InvalidInput("limit and offset cannot be negative.")
        text = self.text or ""
        if len(text) > limits.QUERY and not self.strict:
            raise InvalidInput(
                f"query: has {len(text):,} characters; the limit is {limits.QUERY:,}."
            )
        if len(text) > limits.QUERY:
            text = f"{text[: limits.QUERY // 2]} {text[-limits.QUERY // 2 :]}"
        return replace(
            self,
            text=repair(text).strip(),
            entity=self.entity and (repair(self.entity).strip() or " "),
            tag=self.tag and spelled_tag(repair(self.tag)),
            topic_key=self.topic_key and repair(self.topic_key),
            offset=min(self.offset, _FURTHEST_OFFSET),
        )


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
    passage: int = WHOLE  # The number of the passage that matched best.
    weights: Mapping[int, float] = field(default_factory=dict, repr=False)

    def excerpt(self, length: int) -> str:
        """The content, or the part of it that matched."""
        content = self.memory.content
        near = split(content)[self.passage - 1 : self.passage] if self.passage != WHOLE else []
        return excerpt(content, self.weights, length, *near)


@dataclass(frozen=True)
class Page:
    hits: list[Hit] = field(default_factory=list)
    cut: list[Hit] = field(default_factory=list)
    abstained: bool = False
    abstain_reason: str | None = None
    gate_shortened: bool = False
    via_entity: bool = False
    entity_index_draining: bool = False
    has_more: bool = False


def search_memories(actor: Actor, projects: Sequence[Project], query: Query) -> Page:
    for project in projects:
        actor.require_read(project)
    projects = list(dict.fromkeys(projects))
    query = query.checked()
    if query.entity:
        return _by_entity(projects, query, query.entity)
    if query.text or query.strict:
        return _ranked(projects, query, query.text or "")
    listed = filtered_memories(query).filter(project__in=projects)
    return _page(list(listed[query.offset : query.window.stop + 1]), query)


def _page(memories: list[Memory], query: Query) -> Page:
    """The memories are those of the page, and the one after it."""
    hits = [Hit(memory) for memory in memories[: query.page_size]]
    return Page(hits, has_more=len(memories) > len(hits))


def _by_entity(projects: Sequence[Project], query: Query, entity: str) -> Page:
    linked = Entity.objects.filter(project__in=projects, value=entity).values("memory_id")
    memories = filtered_memories(query).filter(id__in=linked)
    if query.text:
        # SQLite would fold the case of ASCII letters alone.
        wanted = query.text.casefold()
        holding = (m for m in memories.iterator() if wanted in f"{m.title}\n{m.content}".casefold())
        found = list(islice(holding, query.offset, query.window.stop + 1))
    else:
        found = list(memories[query.offset : query.window.stop + 1])
    draining = not found and entity_backlog(projects) > 0
    return replace(_page(found, query), via_entity=True, entity_index_draining=draining)


def filtered_memories(query: Query) -> MemoryQuerySet:
    """What the query's filters admit, in any project, newest first."""
    memories = Memory.objects.filter(status__in=query.statuses).newest_first()
    if query.type:
        memories = memories.filter(type=query.type)
    if query.topic_key:
        memories = memories.filter(topic_key=query.topic_key)
    return memories.tagged(query.tag) if query.tag else memories


def _ranked(projects: Sequence[Project], query: Query, text: str) -> Page:
    if query.strict and is_chatter(text):
        return Page(abstained=True, abstain_reason="The query names no topic.")
    probe = Probe(text)
    scope = memory_scope(projects, probe.encoder)
    if not scope.size or not (allowed := allowed_rows(scope, query)).any():
        return Page(abstained=True, abstain_reason="There are no such memories to search.")
    ranking = rank(scope, allowed, probe, standing)
    searched = int(np.count_nonzero(allowed))
    if query.strict:
        admitted = ranking.evidence.relevance >= gate.strict_bar(ranking.evidence, searched)
    else:
        admitted = gate.admit(ranking.evidence, ranking.match, searched)

    order = ranking.best_first(scope)
    ids = scope.at(ranking.rows)["id_hash"]
    shown = first_of_each(ids, order[admitted[order]])
    is_shown = is_among(ids, np.sort(ids[shown]))
    cut = first_of_each(ids, order[(~is_shown & (ranking.match > 0))[order]])
    hits = hits_at(projects, scope, ranking, shown[query.window])
    return Page(
        hits,
        cut=hits_at(projects, scope, ranking, cut[: query.page_size]) if query.explain else [],
        has_more=len(shown) > query.window.stop,
        abstained=not len(shown),
        abstain_reason=None if len(shown) else "No memory is about this topic.",
        gate_shortened=(
            bool(len(shown) and len(cut))
            and len(hits) < query.page_size
            and query.offset < len(shown) + len(cut)
        ),
    )


def allowed_rows(scope: Scope, query: Query) -> Mask:
    status = scope["status"]
    allowed: Mask = reduce(or_, (status == STATUS_CODES[name] for name in query.statuses))
    if scope.absent:
        allowed &= scope["present"]
    if query.type:
        allowed &= scope["type"] == TYPE_CODES[query.type]
    if query.tag:
        allowed &= scope.holding(tag_term(query.tag))
    if query.topic_key:
        allowed &= scope.holding(topic_term(query.topic_key))
    return allowed


def hits_at(projects: Sequence[Project], scope: Scope, ranking: Ranking, places: Rows) -> list[Hit]:
    ids = [scope.id_at(row) for row in ranking.rows[places].tolist()]
    memories = load_memories(projects, ids)
    passages = scope.at(ranking.rows)["part"][places].tolist()
    shares = np.array([ranking.keyword, ranking.vector, ranking.context, ranking.boost])
    figures = np.array([*shares, ranking.evidence.relevance])[:, places].T.tolist()
    weights = ranking.scorer.keywords.weights
    return [
        Hit(memories[id], sum(row[:4]), row[0], row[1], row[2], row[3], row[4], passage, weights)
        for id, row, passage in zip(ids, figures, passages, strict=True)
        if id in memories
    ]
