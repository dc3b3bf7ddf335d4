from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, NotRequired

from django.conf import settings
from pydantic import Field
from typing_extensions import TypedDict

from memories import clock, limits
from memories.clock import iso
from memories.extraction.entities import extract_entities
from memories.models import Entity, Memory, Project, Relation
from memories.queries import recently_seen, review_queue
from memories.search.query import Page, Query, search_memories
from rembric.mcp.arguments import Arguments, QueryText
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric.mcp.rows import (
    SNIPPET,
    BriefRow,
    Identity,
    Marks,
    SearchVerdict,
    brief_row,
    marks,
    search_verdict,
)
from rembric_client.text import snippet
from sessions_app.models import Session
from sessions_app.notes.pins import pinned_memories

RELEVANT = 5
FOCUS_ENTITIES = 20
AGED_JUDGMENTS = 5
REVIEWS = 3
PINNED_CHARACTERS = 4_000


class ContextArguments(Arguments):
    focus: QueryText | None = None
    sessions: Annotated[int, Field(ge=0, le=limits.CONTEXT_SESSIONS)] = 3
    prompts: Annotated[int, Field(ge=0, le=limits.CONTEXT_OTHERS)] = 5
    memories: Annotated[int, Field(ge=0, le=limits.CONTEXT_MEMORIES)] = 10
    judgments: Annotated[int, Field(ge=0, le=limits.CONTEXT_OTHERS)] | None = None
    include_archived: Annotated[bool, Field(alias="includeArchived")] = False


class RecentSession(TypedDict):
    id: str
    by: str
    branch: str | None
    agent: str
    startedAt: str
    endedAt: str | None
    status: str
    title: str | None
    summary: str | None
    automatic: NotRequired[bool]


class RecentPrompt(TypedDict):
    id: str
    content: str
    agent: str | None
    createdAt: str


class RelevantRow(BriefRow):
    via: str


class PendingPair(TypedDict):
    judgmentId: str
    sourceId: str
    targetId: str
    sourceTitle: str
    targetTitle: str
    sourceSnippet: str
    targetSnippet: str
    ageMs: int


class ReviewRow(Identity, Marks):
    snippet: str
    reviewAfter: str | None
    ageMs: int


class PinnedRow(Identity, Marks):
    content: str
    truncated: bool
    createdAt: str
    topicKey: str | None
    pinnedAt: str | None


class ContextResult(TypedDict):
    scope: str
    pinnedMemories: list[PinnedRow]
    recentSessions: list[RecentSession]
    recentPrompts: list[RecentPrompt]
    recentMemories: list[BriefRow]
    relevantMemories: list[RelevantRow]
    rankedPass: NotRequired[SearchVerdict]
    pendingJudgments: list[PendingPair]
    pendingJudgmentsTotal: int
    needsReview: list[ReviewRow]
    needsReviewTotal: int


@tool("memory.context", "Read recent context", Needs.READ, toolsets=(ALL, CORE))
def context(call: Call, arguments: ContextArguments) -> ContextResult:
    """Start here: recent sessions, prompts and memories, those on focus, and what to judge or
    review.
    """
    project = call.project
    sessions = Session.objects.filter(project=project).live().with_work().newest_first()
    if call.actor.attended:
        sessions = sessions.exclude(principal__token__unattended=True)
    prompts = project.prompts.live().newest_first()
    memories = Memory.objects.filter(project=project)
    pending = Relation.objects.filter(project=project).awaiting_verdict()
    recent = recently_seen(project, arguments.memories, archived=arguments.include_archived)
    relevant, ranked = _relevant(call, arguments.focus or _derived_focus(call))
    result: ContextResult = {
        "scope": f"project:{project.id}",
        "pinnedMemories": list(_pinned(project)),
        "recentSessions": [_session(each) for each in sessions.attributed()[: arguments.sessions]],
        "recentPrompts": [
            {
                "id": prompt.id,
                "content": snippet(prompt.content, SNIPPET),
                "agent": prompt.actor_name or None,
                "createdAt": iso(prompt.created_at),
            }
            for prompt in prompts[: arguments.prompts]
        ],
        "recentMemories": [brief_row(memory) for memory in recent],
        "relevantMemories": relevant,
        "pendingJudgments": _pending_pairs(project, arguments.judgments),
        "pendingJudgmentsTotal": pending.count(),
        "needsReview": [_review(memory) for memory in review_queue(memories)[:REVIEWS]],
        "needsReviewTotal": memories.needing_review().count(),
    }
    if ranked is not None:
        result["rankedPass"] = search_verdict(ranked)
    return result


def _derived_focus(call: Call) -> str:
    project, session = call.project, call.session()
    prompt = project.prompts.live().newest_first().first()
    parts = (
        project.display_name or project.slug,
        session.title if session else None,
        snippet(prompt.content, SNIPPET) if prompt else None,
    )
    return "\n".join(filter(None, parts))


def _relevant(call: Call, focus: str) -> tuple[list[RelevantRow], Page | None]:
    values = [entity.value for entity in extract_entities(focus)[:FOCUS_ENTITIES]]
    linked = Entity.objects.filter(project=call.project, value__in=values).values("memory")
    mentioning = Memory.objects.filter(id__in=linked).exclude(status=Memory.Status.ARCHIVED)
    via = dict.fromkeys(mentioning.newest_first()[:RELEVANT], "entity")
    ranked = None
    if len(via) < RELEVANT:
        ranked = search_memories(call.actor, [call.project], Query(focus, limit=RELEVANT))
        for hit in ranked.hits:
            via.setdefault(hit.memory, "ranked")
    rows: list[RelevantRow] = [{**brief_row(memory), "via": how} for memory, how in via.items()]
    return rows[:RELEVANT], ranked


def _pinned(project: Project) -> Iterator[PinnedRow]:
    room = PINNED_CHARACTERS
    for memory in pinned_memories([project]):
        content = (
            memory.content if len(memory.content) <= room else snippet(memory.content, SNIPPET)
        )
        room -= len(content)
        yield {
            "id": memory.id,
            "type": memory.type,
            "title": memory.title,
            "content": content,
            "truncated": content != memory.content,
            "createdAt": iso(memory.created_at),
            "topicKey": memory.topic_key,
            "pinnedAt": iso(memory.pinned_at),
            **marks(memory),
        }


def _pending_pairs(project: Project, wanted: int | None) -> list[PendingPair]:
    pairs = Relation.objects.filter(project=project).awaiting_verdict()
    if wanted is None:
        pairs = pairs.filter(created_at__lte=clock.now() - settings.JUDGMENT_ORPHAN_AFTER)
    oldest = pairs.select_related("source", "target").order_by("created_at", "id")
    return [
        {
            "judgmentId": pair.id,
            "sourceId": pair.source.id,
            "targetId": pair.target.id,
            "sourceTitle": pair.source.title,
            "targetTitle": pair.target.title,
            "sourceSnippet": snippet(pair.source.content, SNIPPET),
            "targetSnippet": snippet(pair.target.content, SNIPPET),
            "ageMs": _age(pair.created_at),
        }
        for pair in oldest[: AGED_JUDGMENTS if wanted is None else wanted]
    ]


def _session(session: Session) -> RecentSession:
    # Other text that is not final is a host's raw transcript, whose start says nothing.
    is_automatic = session.has_automatic_summary
    summary = session.summary if session.summary_final or is_automatic else None
    row: RecentSession = {
        "id": session.id,
        "by": session.author,
        "branch": session.branch,
        "agent": session.agent,
        "startedAt": iso(session.started_at),
        "endedAt": iso(session.ended_at),
        "status": session.status,
        "title": session.title if session.title_final or is_automatic else None,
        "summary": summary and snippet(summary, SNIPPET),
    }
    if is_automatic:
        row["automatic"] = True
    return row


def _review(memory: Memory) -> ReviewRow:
    return {
        "id": memory.id,
        "type": memory.type,
        "title": memory.title,
        "snippet": snippet(memory.content, SNIPPET),
        "reviewAfter": iso(memory.review_after),
        "ageMs": _age(memory.review_baseline),
        **marks(memory),
    }


def _age(since: datetime) -> int:
    return (clock.now() - since) // timedelta(milliseconds=1)
