"""Saving memories: prepare outside the write lock, then store in one short transaction."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q

from memories import clock, journal, limits
from memories.access import Actor, ActorKind
from memories.errors import Conflict, Forbidden, InvalidInput
from memories.extraction.entities import ENTITIES_VERSION, entity_rows
from memories.extraction.tags import normalise_tags
from memories.judgments.relations import record_succession
from memories.lib.globs import clean_patterns
from memories.lib.sql import among, select_objects, select_values
from memories.lib.text import clean, clean_optional
from memories.lifecycle import creation, retire, topic_holder
from memories.lineage import predecessors_of
from memories.models import (
    Change,
    Entity,
    IndexEntry,
    JournalEntry,
    Memory,
    Project,
    Proposal,
    Relation,
)
from memories.models.memory import RULE_TYPES
from memories.proposals import Proposed, Write, approves, hold_if_required, takes_back
from memories.queries import get_memories
from memories.search.candidates import Candidate, find_candidates
from memories.search.indexing import LONG, force_rebuild, prepare_entry
from memories.signals import session_used
from memories.sweeps import wake
from memories.transactions import writing_to

logger = logging.getLogger(__name__)

REACH = ("paths", "branch", "loaded_by")


@dataclass(frozen=True, kw_only=True)
class Draft:
    """What somebody wants remembered. `replaces` names active memories that it supersedes."""

    type: str
    title: str
    content: str
    tags: Sequence[str] = ()
    topic_key: str | None = None
    occurred_at: datetime | None = None
    replaces: Sequence[str] = ()
    paths: Sequence[str] = ()
    branch: str = ""
    loaded_by: Sequence[str] = ()
    source: str = ""

    def cleaned(self) -> "Draft":
        if self.type not in Memory.Type.values:
            raise InvalidInput(f"type: choose one of {', '.join(Memory.Type.values)}.")
        if len(self.loaded_by) > limits.LOADING_HOSTS:
            raise InvalidInput(f"loaded_by: name up to {limits.LOADING_HOSTS} hosts.")
        return replace(
            self,
            title=clean("title", self.title, limits.TITLE),
            content=clean("content", self.content, limits.MEMORY_CONTENT),
            tags=normalise_tags(self.tags),
            topic_key=clean_optional("topic_key", (self.topic_key or "").strip(), limits.TOPIC_KEY),
            paths=clean_patterns(self.paths),
            branch=clean_optional("branch", self.branch.strip(), limits.BRANCH) or "",
            loaded_by=sorted({clean("loaded_by", host, limits.NAME) for host in self.loaded_by}),
        )

    @property
    def reach(self) -> dict[str, Any]:
        """Those of the fields that narrow where it holds which are set."""
        return {name: value for name in REACH if (value := getattr(self, name))}

    @property
    def digest(self) -> str:
        text = "\0".join((self.type, self.title, self.content, self.topic_key or ""))
        if self.paths or self.branch:
            text = "\0".join((text, self.branch, *self.paths))
        return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


class PendingJudgment(NamedTuple):
    relation: Relation
    candidate: Candidate


@dataclass(frozen=True)
class Saved:
    memory: Memory
    duplicate: bool = False
    superseded: list[Memory] = field(default_factory=list)
    pending: list[PendingJudgment] = field(default_factory=list)
    candidates_detected: int = 0
    entry: JournalEntry | None = None


class _Prepared(NamedTuple):
    memory: Memory
    replaces: Sequence[str]
    index_entry: IndexEntry
    entities: list[Entity]
    candidates: list[Candidate]


def save_memory(
    actor: Actor, project: Project, draft: Draft, *, session_id: str | None = None, agent: str = ""
) -> Saved:
    [saved] = save_memories(actor, project, [draft], session_id=session_id, agent=agent)
    return saved


def save_memories(
    actor: Actor,
    project: Project,
    drafts: Sequence[Draft],
    *,
    session_id: str | None = None,
    agent: str = "",
) -> list[Saved]:
    """Saves all of the drafts or none. One that equals an active memory returns that memory."""
    actor.require_write(project)
    if not actor.attended and any(draft.type in RULE_TYPES for draft in drafts):
        raise Forbidden(
            "An unattended token saves no rules. Use the type project, procedural or reference."
        )
    if actor.needs_approval(project):
        drafts = [draft.cleaned() for draft in drafts]
        _hold_new(actor, project, drafts, session_id, agent)
    prepared = prepare_memories(actor, project, drafts, session_id, agent)
    with writing_to(project) as revision:
        if actor.needs_approval(project):  # What they repeat may have been retired meanwhile.
            _hold_new(actor, project, drafts, session_id, agent)
        if session_id is not None:
            session_used.send(Memory, session_id=session_id)
        return [_store(actor, project, item, revision) for item in prepared]


def prepare_memories(
    actor: Actor,
    project: Project,
    drafts: Sequence[Draft],
    session_id: str | None = None,
    agent: str = "",
) -> list[_Prepared]:
    """The slow half of a save, for an operation that stores it in a transaction of its own."""
    drafts = [draft.cleaned() for draft in drafts]
    return [
        _prepare(build_memory(actor, project, draft, session_id, agent), draft.replaces)
        for draft in drafts
    ]


def store_memories(actor: Actor, project: Project, prepared: Sequence[_Prepared]) -> list[Saved]:
    with writing_to(project) as revision:
        return [_store(actor, project, item, revision) for item in prepared]


def proposed_save(
    project: Project, draft: Draft, session_id: str | None = None, agent: str = ""
) -> Proposed:
    """A cleaned draft, as `proposals.propose` takes it."""
    replaced = get_memories(project, draft.replaces)
    holder = topic_holder(project.id, draft.topic_key)
    return Proposed(
        kind="memory_save",
        title=draft.title,
        text=draft.content,
        details={
            "type": draft.type,
            "tags": list(draft.tags),
            "topic_key": draft.topic_key,
            "occurred_at": clock.iso(draft.occurred_at),
            "replaces": list(draft.replaces),
            "agent": agent,
            **draft.reach,
            **({"source": draft.source} if draft.source else {}),
        },
        memories=[*replaced, holder] if holder else replaced,
        session_id=session_id,
    )


@approves("memory_save", "Save a memory")
def _approve_save(actor: Actor, proposal: Proposal) -> Write:
    project, asked = proposal.project, proposal.details
    actor.require_write(project)
    draft = Draft(
        type=asked["type"],
        title=proposal.title,
        content=proposal.text,
        tags=asked["tags"],
        topic_key=asked["topic_key"],
        occurred_at=asked["occurred_at"] and datetime.fromisoformat(asked["occurred_at"]),
        replaces=asked["replaces"],
        **{name: asked[name] for name in (*REACH, "source") if name in asked},
    )
    prepared = prepare_memories(actor, project, [draft], proposal.session_id, asked["agent"])
    return lambda: store_memories(actor, project, prepared)


@takes_back("memory")
def _take_back_memories(project: Project, ids: list[str]) -> None:
    made = project.memories.filter(id__in=ids, status=Memory.Status.ARCHIVED)
    Relation.objects.filter(Q(source__in=made) | Q(target__in=made)).delete()
    if made.delete()[0]:
        force_rebuild(project)


def build_memory(
    actor: Actor, project: Project, draft: Draft, session_id: str | None = None, agent: str = ""
) -> Memory:
    """The unsaved row for a cleaned draft."""
    memory = Memory(
        project=project,
        type=draft.type,
        title=draft.title,
        content=draft.content,
        tags=draft.tags,
        topic_key=draft.topic_key,
        occurred_at=draft.occurred_at,
        digest=draft.digest,
        session_id=session_id,
        author_id=actor.person_id,
        actor_name=actor.name,
        agent=agent,
        source=draft.source,
        entities_version=ENTITIES_VERSION,
        **draft.reach,
    )
    memory.last_seen_at = memory.created_at
    memory.schedule_review()
    return memory


def _hold_new(
    actor: Actor, project: Project, drafts: Sequence[Draft], session_id: str | None, agent: str
) -> None:
    new = [d for d in drafts if d.replaces or not _active_duplicate(project.id, d.digest)]
    hold_if_required(actor, project, *(proposed_save(project, d, session_id, agent) for d in new))


def _prepare(memory: Memory, replaces: Sequence[str]) -> _Prepared:
    indexing = prepare_entry(memory)
    entities, candidates = entity_rows(memory), []
    if settings.CANDIDATES_PER_SAVE_MAX:
        try:
            candidates = find_candidates(memory, indexing, exclude=_settled(memory, replaces))
        except Exception:
            logger.exception("Could not look for candidates; saving without them.")
    return _Prepared(memory, replaces, indexing.result(), entities, candidates)


def _settled(memory: Memory, replaces: Sequence[str]) -> set[str]:
    """What this memory replaces, and what those were already found not to conflict with."""
    replaced = _replaced(memory, replaces)
    if not replaced:
        return set()
    ancestors = [*replaced, *(m for old in replaced for m in predecessors_of(old).memories)]
    dismissed = Relation.objects.filter(source__in=ancestors, verb=Relation.Verb.NOT_CONFLICT)
    return {old.id for old in replaced} | set(dismissed.values_list("target", flat=True))


def _replaced(memory: Memory, replaces: Sequence[str]) -> list[Memory]:
    replaced = get_memories(memory.project, replaces)
    holder = topic_holder(memory.project_id, memory.topic_key)
    return replaced if holder is None or holder in replaced else [*replaced, holder]


def _store(actor: Actor, project: Project, prepared: _Prepared, revision: int) -> Saved:
    memory = prepared.memory
    duplicate = _active_duplicate(project.id, memory.digest, memory.only_in_id)
    if duplicate and not prepared.replaces:
        Memory.objects.filter(id=duplicate.id).update(last_seen_at=clock.now())
        return Saved(duplicate, duplicate=True)
    # A revision may change nothing but the tags, so it may repeat what it replaces.
    if duplicate and duplicate.id not in prepared.replaces and actor.kind != ActorKind.SYSTEM:
        raise Conflict(
            f"Memory {duplicate.id} says exactly this already. To keep only that one, archive this."
        )

    replaced = _replaced(memory, prepared.replaces)
    changes: list[Change] = [retire(old, revision, successor=memory) for old in replaced]
    memory.revision = revision
    if len(confinements := {old.only_in_id for old in replaced}) == 1:
        memory.only_in_id = memory.only_in_id or confinements.pop()
    if any(old.created_at > memory.created_at for old in replaced):
        # A racing save was prepared later but stored sooner. The chain must run forward in time.
        memory.created_at = memory.last_seen_at = clock.now()
        memory.schedule_review()
    memory.save(force_insert=True)
    prepared.index_entry.save(force_insert=True)
    Entity.objects.bulk_create(prepared.entities)
    if prepared.index_entry.length >= LONG:
        wake("embedding_backlog")

    kind = actor.kind if prepared.replaces else f"{actor.kind}_topic_key"
    changes = [record_succession(actor, memory, old, kind) for old in replaced] + changes
    action = "memory_revise" if prepared.replaces else "memory_save"
    entry = journal.record(actor, action, project, [*changes, creation(memory)])

    candidates = _still_active(prepared.candidates)
    pending = [
        PendingJudgment(
            Relation(project=project, source=memory, target=c.target, similarity=c.similarity), c
        )
        for c in candidates[: settings.CANDIDATES_PER_SAVE_MAX]
    ]
    Relation.objects.bulk_create(item.relation for item in pending)
    return Saved(memory, False, replaced, pending, len(candidates), entry)


def _active_duplicate(project_id: str, digest: str, only_in: str | None = None) -> Memory | None:
    """One that is confined to another project is no duplicate."""
    duplicates = select_objects(Memory, "project_id = %s AND digest = %s", [project_id, digest])
    return next(
        (
            duplicate
            for duplicate in duplicates
            if duplicate.is_active and duplicate.only_in_id in (None, only_in)
        ),
        None,
    )


def _still_active(candidates: list[Candidate]) -> list[Candidate]:
    ids = [candidate.target.id for candidate in candidates]
    statuses = dict(select_values(Memory, ("id", "status"), among("id", ids), ids)) if ids else {}
    return [each for each in candidates if statuses.get(each.target.id) == Memory.Status.ACTIVE]
