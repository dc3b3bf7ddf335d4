from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits
from memories.clock import iso
from memories.errors import InvalidInput
from memories.extraction.learnings import derive_title, extract_learnings
from memories.extraction.topic_keys import nearby_prefix, suggest_topic_key
from memories.governance.erasure import erased_among
from memories.lifecycle import topic_holder
from memories.models import Memory
from memories.saving import Draft, PendingJudgment, Saved, save_memories
from rembric.mcp.arguments import (
    Arguments,
    DayOrMoment,
    MemoryType,
    SessionId,
    Tags,
    Text,
    Title,
    TopicKey,
)
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric_client.text import snippet

CANDIDATE_SNIPPET = 200
NEARBY_KEYS = 5


class CandidateRow(TypedDict):
    judgmentId: str
    targetId: str
    title: str
    snippet: str
    similarity: float
    source: str
    topicKey: str | None
    entityValue: NotRequired[str]


class SaveArguments(Arguments):
    type: MemoryType
    title: Title
    content: Text
    tags: Tags = []
    topic_key: TopicKey | None = None
    occurred_at: Annotated[DayOrMoment | None, Field(alias="occurredAt")] = None
    session_id: SessionId = None


class SaveResult(TypedDict):
    id: str
    status: str
    createdAt: str
    candidates: list[CandidateRow]
    judgmentRequired: bool
    candidatesDetected: int
    duplicate: NotRequired[bool]
    superseded: NotRequired[list[str]]


@tool("memory.save", "Save a memory", Needs.WRITE, toolsets=(ALL, CORE))
def save(call: Call, arguments: SaveArguments) -> SaveResult:
    """Save one self-contained fact once it is settled. Types: user (preference), feedback
    (correction), project (decision), procedural (how-to, fix), reference. Add 1-5 kebab-case tags.
    A topic_key replaces the memory that holds it. occurredAt: when it dates from, if not now.
    Give returned candidates to memory.judge_batch.
    """
    draft = Draft(
        type=arguments.type,
        title=arguments.title,
        content=arguments.content,
        tags=arguments.tags,
        topic_key=arguments.topic_key,
        occurred_at=arguments.occurred_at,
    )
    [saved] = save_drafts(call, [draft], arguments.session_id)
    result: SaveResult = {
        "id": saved.memory.id,
        "status": saved.memory.status,
        "createdAt": iso(saved.memory.created_at),
        "candidates": [_candidate(pending) for pending in saved.pending],
        "judgmentRequired": bool(saved.pending),
        "candidatesDetected": saved.candidates_detected,
    }
    if saved.duplicate:
        result["duplicate"] = True
    if saved.superseded:
        result["superseded"] = [memory.id for memory in saved.superseded]
    return result


class CaptureArguments(Arguments):
    text: Annotated[str, Field(min_length=1, max_length=limits.PASSIVE_TEXT)]
    tags: Tags = []
    session_id: SessionId = None


class CaptureResult(TypedDict):
    saved: int
    ids: list[str]
    candidatesDetected: int
    candidates: NotRequired[list[CandidateRow]]
    skipped: NotRequired[int]
    reason: NotRequired[str]


@tool("memory.capture_passive", "Capture key learnings", Needs.WRITE)
def capture_passive(call: Call, arguments: CaptureArguments) -> CaptureResult:
    """Save each list item under a text's "## Key Learnings" heading as a reference memory."""
    items = extract_learnings(arguments.text) or []
    if len(items) > limits.PASSIVE_ITEMS:
        raise InvalidInput(f"text: has {len(items):,} items; the limit is {limits.PASSIVE_ITEMS}.")
    erased = erased_among(items)
    drafts = [
        Draft(type="reference", title=derive_title(item), content=item, tags=arguments.tags)
        for item in items
        if item not in erased
    ]
    outcomes = save_drafts(call, drafts, arguments.session_id)
    ids = [saved.memory.id for saved in outcomes if not saved.duplicate]
    result: CaptureResult = {
        "saved": len(ids),
        "ids": ids,
        "candidatesDetected": sum(saved.candidates_detected for saved in outcomes),
    }
    if candidates := [_candidate(pending) for saved in outcomes for pending in saved.pending]:
        result["candidates"] = candidates
    if len(ids) < len(items):
        result["skipped"] = len(items) - len(ids)
    if not items:
        result["reason"] = 'The text has no list under a "## Key Learnings" heading.'
    return result


class SuggestArguments(Arguments):
    type: MemoryType
    title: Annotated[str, Field(min_length=1, max_length=limits.SUGGESTION_TITLE)] | None = None
    content: Annotated[str, Field(min_length=1, max_length=limits.SUGGESTION_CONTENT)] | None = None


class NearbyKey(TypedDict):
    topicKey: str
    title: str


class SuggestResult(TypedDict):
    topic_key: str | None
    occupied: bool
    nearby: list[NearbyKey]
    reason: NotRequired[str]
    occupantId: NotRequired[str]
    occupantTitle: NotRequired[str]


@tool("memory.suggest_topic_key", "Suggest a topic key", Needs.READ)
def suggest_key(call: Call, arguments: SuggestArguments) -> SuggestResult:
    """Suggest a topic_key for an evolving fact. Says if it is taken, and lists similar keys."""
    text = (arguments.title or "").strip() or arguments.content or ""
    key = suggest_topic_key(arguments.type, text)
    if key is None:
        reason = "No word of the text can be spelled in ASCII. Choose a key yourself."
        return {"topic_key": None, "reason": reason, "occupied": False, "nearby": []}

    active = Memory.objects.active().filter(project=call.project)
    similar = active.filter(topic_key__startswith=nearby_prefix(key)).exclude(topic_key=key)
    nearby = similar.order_by("topic_key").values_list("topic_key", "title")[:NEARBY_KEYS]
    result: SuggestResult = {
        "topic_key": key,
        "occupied": False,
        "nearby": [{"topicKey": other or "", "title": title} for other, title in nearby],
    }
    if holder := topic_holder(call.project.id, key):
        result.update({"occupied": True, "occupantId": holder.id, "occupantTitle": holder.title})
    return result


def save_drafts(call: Call, drafts: list[Draft], session_id: str | None) -> list[Saved]:
    session = call.session(session_id)
    if session is None:
        agent = call.connection.client_name if call.connection else ""
        return save_memories(call.actor, call.project, drafts, agent=agent)
    return save_memories(
        call.actor, call.project, drafts, session_id=session.id, agent=session.agent
    )


def _candidate(pending: PendingJudgment) -> CandidateRow:
    candidate = pending.candidate
    row: CandidateRow = {
        "judgmentId": pending.relation.id,
        "targetId": candidate.target.id,
        "title": candidate.target.title,
        "snippet": snippet(candidate.target.content, CANDIDATE_SNIPPET),
        "similarity": round(candidate.similarity, 3),
        "source": candidate.source,
        "topicKey": candidate.target.topic_key,
    }
    if candidate.entity_value:
        row["entityValue"] = candidate.entity_value
    return row
