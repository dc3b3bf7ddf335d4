"""Rows as the terminal gets them. Each has an id, a project, a date and an author."""

from typing import Any

from memories import clock
from memories.models import Memory, Project
from sessions_app.api.hooks import PRIVATE
from sessions_app.models import Session

Row = dict[str, Any]


def name_of(project: Project) -> str:
    return PRIVATE if project.owner_id else project.slug


def memory_row(memory: Memory) -> Row:
    return {
        "id": memory.id,
        "project": name_of(memory.project),
        "createdAt": clock.iso(memory.created_at),
        "author": memory.author.username if memory.author else memory.actor_name,
        "agent": memory.agent,
        "type": memory.type,
        "title": memory.title,
        "content": memory.content,
        "tags": memory.tags,
        "status": memory.status,
        "pinned": memory.is_pinned,
        "needsReview": memory.needs_review,
    }


def whole_memory(memory: Memory) -> Row:
    return memory_row(memory) | {
        "topicKey": memory.topic_key,
        "occurredAt": clock.iso(memory.occurred_at),
        "reach": memory.reach_in_words,
        "source": memory.source,
        "sessionId": memory.session_id,
        "confirmations": memory.confirmation_count,
        "refutedAt": clock.iso(memory.refuted_at),
        "replaces": list(memory.replaces.order_by("id").values_list("id", flat=True)),
        "replacedBy": list(memory.successors.order_by("id").values_list("id", flat=True)),
    }


def session_row(session: Session) -> Row:
    return {
        "id": session.id,
        "project": name_of(session.project),
        "createdAt": clock.iso(session.started_at),
        "author": session.author,
        "agent": session.agent,
        "title": session.title or "",
        "branch": session.branch,
        "status": session.status,
        "lastActivityAt": clock.iso(session.last_activity_at),
    }
