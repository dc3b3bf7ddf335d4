"""A memory as open-mem's observation, and back. What we have no field for goes into tags."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits
from memories.clock import iso
from memories.errors import Refusal
from memories.extraction.tags import ascii_words
from memories.models import Memory, Project
from memories.projects import with_private
from memories.queries import find_memories, no_such_memory
from memories.saving import Draft
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from rembric_client.text import one_line, snippet
from sessions_app.block import count_tokens

Handler = TypeVar("Handler", bound=Callable[[Call, Any], Any])

Kind = Literal["decision", "bugfix", "feature", "refactor", "discovery", "change"]
Importance = Annotated[int, Field(ge=1, le=5)]
Concepts = Annotated[list[str], Field(max_length=limits.TAGS - 2, fail_fast=True)]
Files = Annotated[list[str], Field(max_length=limits.EVENT_FILES, fail_fast=True)]

USUAL_IMPORTANCE = 3
TYPES = {"bugfix": "procedural", "discovery": "reference"}  # The others are `project`.
KINDS = {"procedural": "bugfix", "reference": "discovery"}  # The others are decisions.

_IMPORTANCES = {f"importance-{number}": number for number in range(1, 6)}
_FILES = "\n\nFiles:\n- "
_CODES = {400: "VALIDATION_ERROR", 403: "CONFLICT", 404: "NOT_FOUND", 409: "CONFLICT"}


class Observation(TypedDict):
    id: str
    sessionId: str | None
    scope: str
    type: str
    title: str
    subtitle: str
    facts: list[str]
    narrative: str
    concepts: list[str]
    filesRead: list[str]
    filesModified: list[str]
    toolName: str
    createdAt: str
    tokenCount: int
    discoveryTokens: int
    importance: int


class Envelope(TypedDict):
    data: dict[str, Any]
    error: None
    meta: dict[str, Any]


def open_mem_tool(
    name: str, title: str, needs: Needs, *, read_only: bool | None = None, destructive: bool = False
) -> Callable[[Handler], Handler]:
    return tool(
        name,
        title,
        needs,
        read_only=read_only,
        destructive=destructive,
        toolsets=("open-mem",),
        failure=_failure,
    )


def envelope(**data: Any) -> Envelope:
    return {"data": data, "error": None, "meta": {}}


def observation(call: Call, memory: Memory) -> Observation:
    narrative, _, files = memory.content.rpartition(_FILES)
    kind = _kind(memory)
    importances = [_IMPORTANCES[tag] for tag in memory.tags if tag in _IMPORTANCES]
    return {
        "id": memory.id,
        "sessionId": memory.session_id,
        "scope": "project" if memory.project_id == call.project.id else "user",
        "type": kind,
        "title": memory.title,
        "subtitle": "",
        "facts": [],
        "narrative": narrative or memory.content,
        "concepts": [tag for tag in memory.tags if tag != kind and tag not in _IMPORTANCES],
        "filesRead": [],
        "filesModified": files.split("\n- ") if narrative else [],
        "toolName": "mem-create",
        "createdAt": iso(memory.occurred_at or memory.created_at),
        "tokenCount": count_tokens(memory.content),
        "discoveryTokens": 0,
        "importance": importances[0] if importances else USUAL_IMPORTANCE,
    }


def draft(
    kind: str, title: str, narrative: str, concepts: list[str], files: list[str], importance: int
) -> Draft:
    """Files are listed in the text, which is where recall by file looks for them."""
    short = snippet(title, limits.TITLE)
    content = narrative if short == title else f"{title}\n\n{narrative}"
    if files := [one_line(path) for path in files if path.strip()]:
        content += _FILES + "\n- ".join(files)
    weight = [] if importance == USUAL_IMPORTANCE else [f"importance-{importance}"]
    tags = [kind, *weight, *filter(ascii_words, concepts)]
    return Draft(type=TYPES.get(kind, "project"), title=short, content=content, tags=tags)


def successor(memory: Memory, new: Draft, kind: str) -> Draft:
    """A standing rule looks like a decision from here, and stays a rule unless its kind changes."""
    type = memory.type if kind == _kind(memory) else new.type
    return replace(new, type=type, topic_key=memory.topic_key, replaces=[memory.id])


def reachable(call: Call) -> list[Project]:
    """open-mem's user scope is the person's private project."""
    return with_private(call.actor, call.project)


def current(call: Call, ids: list[str]) -> dict[str, Memory]:
    found = (find_memories(project, ids).values() for project in reachable(call))
    return {memory.id: memory for memories in found for memory in memories if memory.is_active}


def get_current(call: Call, memory_id: str) -> Memory:
    if memory := current(call, [memory_id]).get(memory_id):
        return memory
    raise no_such_memory(memory_id)


def _kind(memory: Memory) -> str:
    tagged = (tag for tag in memory.tags if tag in get_args(Kind))
    return next(tagged, KINDS.get(memory.type, "decision"))


def _failure(refusal: Refusal) -> dict[str, Any]:
    error = {"code": _CODES.get(refusal.status, "INTERNAL_ERROR"), "message": refusal.message}
    return {"data": None, "error": error, "meta": {}, "ok": False, "code": refusal.code}
