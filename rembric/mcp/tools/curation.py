from typing import Annotated, Any, Literal, NotRequired, Self, cast

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from memories import limits
from memories.clock import iso
from memories.errors import as_refusal
from memories.judgments import relations
from memories.judgments.confirmations import confirm_memories
from memories.lifecycle import archive_memories
from memories.models import Memory
from rembric.mcp import paging
from rembric.mcp.arguments import Arguments, Confidence, Id, Ids, Reason, SessionId, Text
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool

Verb = Literal["supersedes", "conflicts_with", "related", "compatible", "scoped"]


class ConfirmArguments(Arguments):
    ids: Annotated[Ids, Field(max_length=limits.BATCH)]
    verdict: Literal["affirm", "refute"] = "affirm"
    reason: Text | None = None
    session_id: SessionId = None


class ConfirmResult(TypedDict):
    ok: bool
    confirmed: int
    headTruncated: NotRequired[bool]


@tool("memory.confirm_batch", "Confirm or refute memories", Needs.WRITE)
def confirm_batch(call: Call, arguments: ConfirmArguments) -> ConfirmResult:
    """Record that memories you checked still hold, or refute them with a reason. All or none."""
    session = call.session(arguments.session_id)
    confirmed = confirm_memories(
        call.actor,
        call.project,
        arguments.ids,
        arguments.verdict,
        arguments.reason,
        session_id=session.id if session else None,
    )
    result: ConfirmResult = {"ok": True, "confirmed": confirmed.distinct_ids}
    if confirmed.head_truncated:
        result["headTruncated"] = True
    return result


class ArchiveArguments(Arguments):
    id: Id


class ArchiveResult(TypedDict):
    ok: bool
    id: str
    status: str


@tool("memory.archive", "Archive a memory", Needs.WRITE, destructive=True, toolsets=(ALL, CORE))
def archive(call: Call, arguments: ArchiveArguments) -> ArchiveResult:
    """Retire a memory, only when the user asks to forget it. A person can undo this."""
    archive_memories(call.actor, call.project, [arguments.id])
    return {"ok": True, "id": arguments.id, "status": Memory.Status.ARCHIVED}


class Judgment(Arguments):
    judgment_id: Annotated[Id, Field(alias="judgmentId")]
    relation: Literal[Verb, "not_conflict"]
    reason: Reason | None = None
    confidence: Confidence | None = None
    evidence: Any = None


class JudgeArguments(Arguments):
    judgments: Annotated[
        list[Judgment], Field(min_length=1, max_length=limits.BATCH, fail_fast=True)
    ]


class JudgeOutcome(TypedDict):
    ok: bool
    judgmentId: str
    relation: NotRequired[str]
    status: NotRequired[str]
    judgedAt: NotRequired[str | None]
    code: NotRequired[str]
    message: NotRequired[str]
    errorId: NotRequired[str]


class JudgeResult(TypedDict):
    ok: bool
    results: list[JudgeOutcome]


@tool("memory.judge_batch", "Judge candidate pairs", Needs.WRITE, toolsets=(ALL, CORE))
def judge_batch(call: Call, arguments: JudgeArguments) -> JudgeResult:
    """Settle candidates. supersedes: the new memory retires the old. scoped: each holds in its
    own context. not_conflict: false alarm.
    """
    outcomes = [_judge(call, judgment) for judgment in arguments.judgments]
    result: JudgeResult = {"ok": any(each["ok"] for each in outcomes), "results": outcomes}
    if not result["ok"]:
        raise paging.batch_failure([each["code"] for each in outcomes], result)
    return result


class CompareArguments(Arguments):
    source_id: Annotated[Id, Field(alias="memoryIdA")]
    target_id: Annotated[Id, Field(alias="memoryIdB")]
    relation: Verb
    confidence: Confidence
    reason: Reason | None = None
    evidence: Any = None

    @model_validator(mode="after")
    def _two_memories(self) -> Self:
        if self.source_id == self.target_id:
            raise ValueError("memoryIdA and memoryIdB must differ")
        return self


class CompareResult(TypedDict):
    ok: bool
    judgmentId: str
    relation: str
    status: str


@tool("memory.compare", "Relate two memories", Needs.WRITE, idempotent=True)
def compare(call: Call, arguments: CompareArguments) -> CompareResult:
    """Record how any two memories relate. supersedes means that A retires B."""
    relation = relations.compare(
        call.actor, call.project, arguments.source_id, arguments.target_id, _verdict(arguments)
    ).relation
    return {
        "ok": True,
        "judgmentId": relation.id,
        "relation": arguments.relation,
        "status": relation.status,
    }


def _judge(call: Call, judgment: Judgment) -> JudgeOutcome:
    try:
        judged = relations.judge(call.actor, call.project, judgment.judgment_id, _verdict(judgment))
    except Exception as error:
        payload = as_refusal(error).as_payload()
        return cast(JudgeOutcome, {**payload, "judgmentId": judgment.judgment_id})
    return {
        "ok": True,
        "judgmentId": judgment.judgment_id,
        "relation": judgment.relation,
        "status": judged.relation.status,
        "judgedAt": iso(judged.relation.judged_at),
    }


def _verdict(given: Judgment | CompareArguments) -> relations.Verdict:
    return relations.Verdict(given.relation, given.reason, given.confidence, given.evidence)
