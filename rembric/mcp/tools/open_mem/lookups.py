from typing import Annotated, Any, Literal

from pydantic import Field

from memories import limits, queries
from memories.clock import iso
from memories.errors import NotFound
from memories.models import Memory
from memories.search.query import Query, search_memories
from rembric.mcp.arguments import Arguments, Ids, NoArguments, QueryText, SessionId, Text
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs
from rembric.mcp.rows import SNIPPET
from rembric.mcp.tools.open_mem.observations import (
    Envelope,
    Kind,
    current,
    envelope,
    get_current,
    observation,
    open_mem_tool,
    reachable,
)
from rembric_client.text import snippet
from sessions_app.models import Session

RANKED_FOR_TYPES = 200
GUIDE = """\
# Memory

Search with `mem-find` before you start on something, and read what matters with `mem-get`.
`mem-history` shows recent sessions, or what was saved around one observation.

Save with `mem-create` whatever a later session would otherwise have to work out again, one fact at
a time, with its reason. Leave out what the code already says, passing state, and secrets. When a
fact changes, `mem-revise` it; when it stops being true, `mem-remove` it. Both can be undone.

| Type | For |
| --- | --- |
| `decision` | A choice, and why |
| `bugfix` | A cause and its cure |
| `discovery` | How something turned out to work |
| `feature`, `refactor`, `change` | What was added, reshaped or otherwise altered |
"""

Limit = Annotated[int, Field(ge=1, le=limits.OPEN_MEM_PAGE)]
Depth = Annotated[int, Field(ge=0, le=limits.OPEN_MEM_TIMELINE)]


class FindArguments(Arguments):
    query: QueryText
    types: Annotated[list[Kind], Field(fail_fast=True)] = []
    limit: Limit = 10
    scope: Literal["project", "user", "all"] = "project"
    cursor: str | None = None
    include: dict[str, Any] | None = None


@open_mem_tool("mem-find", "Search observations", Needs.READ)
def find(call: Call, arguments: FindArguments) -> Envelope:
    """Search past decisions, fixes and discoveries by meaning and keywords."""
    everything = reachable(call)
    projects = {"project": everything[:1], "user": everything[1:], "all": everything}
    query = Query(arguments.query, limit=RANKED_FOR_TYPES if arguments.types else arguments.limit)
    searched = projects[arguments.scope]
    hits = search_memories(call.actor, searched, query).hits if searched else []
    queries.note_found([hit.memory for hit in hits[: arguments.limit]])
    found = [observation(call, hit.memory) for hit in hits]
    wanted = [each for each in found if not arguments.types or each["type"] in arguments.types]
    return envelope(
        results=[
            {"observation": each, "rank": rank, "snippet": snippet(each["narrative"], SNIPPET)}
            for rank, each in enumerate(wanted[: arguments.limit], 1)
        ]
    )


class HistoryArguments(Arguments):
    limit: Annotated[int, Field(ge=1, le=limits.OPEN_MEM_TIMELINE)] = 5
    session_id: SessionId = None
    anchor: Text | None = None
    before: Annotated[Depth, Field(alias="depthBefore")] = 5
    after: Annotated[Depth, Field(alias="depthAfter")] = 5
    cursor: str | None = None


@open_mem_tool("mem-history", "Read the timeline", Needs.READ)
def history(call: Call, arguments: HistoryArguments) -> Envelope:
    """List recent sessions; or one session's observations; or those around the anchor's id."""
    sessions = Session.objects.filter(project=call.project).live().attributed()
    if arguments.anchor:
        anchor = get_current(call, arguments.anchor)
        around = queries.timeline(anchor, arguments.before, arguments.after)
        session = sessions.filter(id=anchor.session_id or "").first()
        return envelope(items=[_item(call, session, [*around.before, anchor, *around.after])])
    if arguments.session_id:
        if (session := sessions.filter(id=arguments.session_id).first()) is None:
            raise NotFound("There is no such session in this project.")
        saved = Memory.objects.active().filter(session=session, project=call.project)
        oldest = saved.order_by("created_at", "id")[: limits.OPEN_MEM_BATCH]
        return envelope(items=[_item(call, session, list(oldest))])
    recent = sessions.with_work().newest_first()[: arguments.limit]
    return envelope(items=[_item(call, session, []) for session in recent])


class GetArguments(Arguments):
    ids: Annotated[Ids, Field(max_length=limits.OPEN_MEM_BATCH)]
    limit: Limit = 10
    include_history: Annotated[bool, Field(alias="includeHistory")] = False


@open_mem_tool("mem-get", "Read whole observations", Needs.READ)
def get(call: Call, arguments: GetArguments) -> Envelope:
    """Read observations by id. Unknown, revised and removed ones are left out."""
    found = current(call, arguments.ids)
    memories = [found[id] for id in dict.fromkeys(arguments.ids) if id in found][: arguments.limit]
    for project in reachable(call):
        queries.mark_seen(project, [each for each in memories if each.project_id == project.id])
    return envelope(observations=[observation(call, memory) for memory in memories])


@open_mem_tool("mem-help", "Explain the memory tools", Needs.NOTHING)
def explain(call: Call, arguments: NoArguments) -> Envelope:
    """Explain what to save, what not to, and the types."""
    return envelope(guide=GUIDE)


def _item(call: Call, session: Session | None, memories: list[Memory]) -> dict[str, Any]:
    shown = [observation(call, memory) for memory in memories if memory.is_active]
    if session is None:
        return {"session": None, "summary": None, "observations": shown}
    row = {
        "id": session.id,
        "by": session.author,
        "branch": session.branch,
        "startedAt": iso(session.started_at),
        "endedAt": iso(session.ended_at),
        "status": "active" if session.is_active else "completed",
    }
    summary = {"sessionId": session.id, "summary": session.summary}
    is_readable = session.summary and (session.summary_final or session.has_automatic_summary)
    return {"session": row, "summary": summary if is_readable else None, "observations": shown}
