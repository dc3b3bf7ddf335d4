from collections.abc import Sequence
from typing import Annotated, NotRequired, Self

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from memories import queries
from memories.clock import iso
from memories.lineage import Head, head_of, predecessors_of
from memories.models import Memory
from memories.projects import recalled_with
from rembric.mcp import paging
from rembric.mcp.arguments import Arguments, Id, RelationsLimit
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric.mcp.rows import Identity, Marks, Row, full_rows, marks

NEIGHBOURS = 50


class GetArguments(paging.Selection):
    relations_limit: RelationsLimit = 10


class HeadRow(TypedDict):
    id: str
    title: str
    content: str
    status: str


class PredecessorRow(TypedDict):
    id: str
    title: str
    status: str
    createdAt: str


class WholeRow(Row):
    sessionId: str | None
    replaces: list[str]
    head: HeadRow
    predecessors: list[PredecessorRow]
    predecessorCount: int
    truncated: bool
    headTruncated: bool
    confirmationCount: int
    reviewEscalated: NotRequired[bool]


class GetResult(paging.PageFields):
    memories: list[WholeRow]


@tool("memory.get_batch", "Read whole memories", Needs.READ, toolsets=(ALL, CORE))
def get_batch(call: Call, arguments: GetArguments) -> GetResult:
    """Read whole memories with their history: by ids, or created between from and to. Follow
    nextOffset and check errors. head is the current version.
    """
    everything = Memory.objects.filter(project=call.project).newest_first()
    page = paging.select(
        arguments,
        "memory",
        lambda ids: _find(call, ids),
        lambda start, end: everything.filter(created_at__gte=start, created_at__lt=end),
    )
    alone = len(page.records) + len(page.fields["errors"]) == 1
    rows = full_rows(page.records, arguments.relations_limit, whole_reasons=alone)
    heads = [head_of(memory) for memory in page.records]
    result: GetResult = {"memories": list(map(_whole, page.records, rows, heads)), **page.fields}
    if result["errors"] and not page.records:
        raise paging.batch_failure([error["code"] for error in result["errors"]], result)
    queries.mark_seen(call.project, [head.memory for head in heads])
    return result


def _find(call: Call, ids: Sequence[str]) -> dict[str, Memory]:
    """A recall block also names other projects' memories, and any id in it can be expanded."""
    found = queries.find_memories(call.project, ids)
    if missing := [id for id in ids if id not in found]:
        for other in recalled_with(call.actor, call.project)[1:]:
            found |= queries.find_memories(other, missing)
    return found


class TimelineArguments(Arguments):
    memory_id: Annotated[Id, Field(alias="memoryId")]
    before: Annotated[int, Field(ge=0, le=NEIGHBOURS)] = 5
    after: Annotated[int, Field(ge=0, le=NEIGHBOURS)] = 5

    @model_validator(mode="after")
    def _within_budget(self) -> Self:
        if self.before + self.after > NEIGHBOURS:
            raise ValueError(f"before and after must not add up to more than {NEIGHBOURS}")
        return self


class Target(TypedDict):
    id: str
    createdAt: str


class Neighbour(Identity, Marks):
    content: str
    status: str
    createdAt: str
    sessionId: str | None


class TimelineResult(TypedDict):
    target: Target
    before: list[Neighbour]
    after: list[Neighbour]
    fallback: str | None


@tool("memory.timeline", "Read around a memory", Needs.READ)
def timeline(call: Call, arguments: TimelineArguments) -> TimelineResult:
    """Read what was saved just before and after a memory, in its session."""
    [target] = queries.get_memories(call.project, [arguments.memory_id])
    around = queries.timeline(target, arguments.before, arguments.after)
    queries.mark_seen(call.project, [head_of(target).memory])
    return {
        "target": {"id": target.id, "createdAt": iso(target.created_at)},
        "before": [_neighbour(memory) for memory in around.before],
        "after": [_neighbour(memory) for memory in around.after],
        "fallback": None if target.session_id else "time_window",
    }


def _whole(memory: Memory, row: Row, head: Head) -> WholeRow:
    earlier = predecessors_of(memory)
    replaced = memory.replaces.order_by("created_at", "id") if earlier.memories else ()
    whole: WholeRow = {
        **row,  # type: ignore[typeddict-item]
        "sessionId": memory.session_id,
        "replaces": [old.id for old in replaced],
        "head": {
            "id": head.memory.id,
            "title": head.memory.title,
            "content": head.memory.content,
            "status": head.memory.status,
        },
        "predecessors": [
            {"id": m.id, "title": m.title, "status": m.status, "createdAt": iso(m.created_at)}
            for m in earlier.memories
        ],
        "predecessorCount": len(earlier.memories),
        "truncated": earlier.truncated,
        "headTruncated": head.truncated,
        "confirmationCount": head.memory.confirmation_count,
    }
    if memory.is_active:
        whole["reviewEscalated"] = memory.review_escalated
    return whole


def _neighbour(memory: Memory) -> Neighbour:
    return {
        "id": memory.id,
        "type": memory.type,
        "title": memory.title,
        "content": memory.content,
        "status": memory.status,
        "createdAt": iso(memory.created_at),
        "sessionId": memory.session_id,
        **marks(memory),
    }
