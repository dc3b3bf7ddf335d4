from typing import Annotated, Literal, NotRequired, Self
from urllib.parse import unquote

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from memories import limits
from memories.clock import iso
from rembric.mcp.arguments import Arguments, Id, Offset, Reason, SessionId
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from sessions_app.models import Handoff, Pin
from sessions_app.notes import checkpoints, handoffs, pins

HANDOFFS_LISTED = 10
CHECKPOINTS_LISTED = 3


class PinArguments(Arguments):
    id: Id | None = None
    pinned: bool = True
    text: Annotated[str, Field(max_length=limits.PIN_TEXT)] | None = None
    scope: Literal["project", "branch", "conversation"] | None = None
    branch: str | None = None
    session_id: SessionId = None

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.id is None) == (self.text is None):
            raise ValueError("give either id or text")
        if self.id is None and not self.pinned:
            raise ValueError("to unpin, give the id, which memory.notes lists")
        return self


class PinResult(TypedDict):
    ok: bool
    id: str
    pinned: bool
    changed: bool
    scope: NotRequired[str]
    pinnedCount: NotRequired[int]
    pinnedMax: NotRequired[int]


@tool("memory.pin", "Pin", Needs.WRITE, idempotent=True)
def pin(call: Call, arguments: PinArguments) -> PinResult:
    """When the user asks, keep a memory (id) or a constraint (text) before every prompt.
    To unpin: id and pinned false."""
    if arguments.id is None:
        return _pin_text(call, arguments)
    changed = pins.set_pinned(call.actor, call.project, arguments.id, arguments.pinned)
    return {
        "ok": True,
        "id": arguments.id,
        "pinned": arguments.pinned,
        "changed": changed,
        "pinnedCount": len(pins.pinned_memories([call.project])),
        "pinnedMax": limits.PINNED_MEMORIES,
    }


def _pin_text(call: Call, arguments: PinArguments) -> PinResult:
    scope = arguments.scope or call.header("X-Rembric-Pin-Scope") or Pin.Scope.PROJECT
    session_id = arguments.session_id or call.declared_session_id
    if scope == Pin.Scope.CONVERSATION and not session_id and (session := call.session()):
        session_id = session.id
    made, is_new = pins.pin_text(
        call.actor,
        call.project,
        arguments.text or "",
        scope=scope,
        branch=arguments.branch or unquote(call.header("X-Rembric-Branch") or ""),
        session_id=session_id,
    )
    return {"ok": True, "id": made.id, "pinned": True, "changed": is_new, "scope": made.scope}


class PinRow(TypedDict):
    id: str
    text: str
    scope: str
    branch: str | None
    sessionId: NotRequired[str]
    memory: NotRequired[bool]


class HandoffRow(TypedDict):
    id: str
    by: str
    to: str | None
    action: str
    content: str
    createdAt: str
    verdict: NotRequired[str]
    comments: NotRequired[str]
    answeredBy: NotRequired[str]


class CheckpointRow(TypedDict):
    id: str
    label: str | None
    trigger: str
    text: str
    sessionId: str | None
    createdAt: str


class NotesResult(TypedDict):
    pins: list[PinRow]
    handoffs: list[HandoffRow]
    handoffsTotal: int
    nextOffset: int | None
    answered: list[HandoffRow]
    checkpoints: list[CheckpointRow]


class NotesArguments(Arguments):
    id: Id | None = None
    offset: Offset = 0


@tool("memory.notes", "List notes", Needs.READ)
def notes(call: Call, arguments: NotesArguments) -> NotesResult:
    """List pins, open handoffs, answers to yours, and your latest checkpoints. offset pages the
    handoffs; id reads one."""
    waiting = handoffs.open_handoffs(call.project)
    listed = waiting.filter(id=arguments.id) if arguments.id else waiting
    end = arguments.offset + HANDOFFS_LISTED
    answered = handoffs.answered_handoffs(call.actor, call.project)
    return {
        "pins": _pin_rows(call),
        "handoffs": [_handoff_row(each) for each in listed[arguments.offset : end]],
        "handoffsTotal": waiting.count(),
        "nextOffset": end if listed.count() > end else None,
        "answered": [_handoff_row(each) for each in answered[:CHECKPOINTS_LISTED]],
        "checkpoints": [
            {
                "id": each.id,
                "label": each.label or None,
                "trigger": each.trigger,
                "text": each.text[: limits.CHECKPOINT],
                "sessionId": each.session_id,
                "createdAt": iso(each.created_at),
            }
            for each in checkpoints.own_checkpoints(call.actor, call.project)[:CHECKPOINTS_LISTED]
        ],
    }


def _pin_rows(call: Call) -> list[PinRow]:
    rows: list[PinRow] = []
    for each in pins.listed_pins(call.actor, call.project):
        branch = each.branch or None
        rows.append({"id": each.id, "text": each.text, "scope": each.scope, "branch": branch})
        if each.conversation:
            rows[-1]["sessionId"] = each.conversation
    return rows + [
        {"id": memory.id, "text": memory.title, "scope": "project", "branch": None, "memory": True}
        for memory in pins.pinned_memories([call.project])
    ]


def _handoff_row(handoff: Handoff) -> HandoffRow:
    row: HandoffRow = {
        "id": handoff.id,
        "by": handoff.actor_name,
        "to": handoff.to or None,
        "action": handoff.action,
        "content": handoff.content,
        "createdAt": iso(handoff.created_at),
    }
    if handoff.verdict:
        row["verdict"], row["comments"] = handoff.verdict, handoff.comments
        row["answeredBy"] = handoff.answered_by
    return row


class HandoffArguments(Arguments):
    content: Annotated[str, Field(max_length=limits.HANDOFF)]
    to: str | None = None
    action: Literal["continue", "review", "approve", "execute"] | None = None


class Noted(TypedDict):
    ok: bool
    id: str


@tool("memory.handoff", "Hand work over", Needs.WRITE, idempotent=True)
def handoff(call: Call, arguments: HandoffArguments) -> Noted:
    """Leave a note that briefs new sessions until one answers. to: an agent or person."""
    session = call.session()
    left = handoffs.leave_handoff(
        call.actor,
        call.project,
        arguments.content,
        to=arguments.to,
        action=arguments.action or Handoff.Action.CONTINUE,
        session_id=session.id if session else None,
    )
    return {"ok": True, "id": left.id}


class AnswerArguments(Arguments):
    id: str
    verdict: Literal["acknowledge", "approve", "request_changes", "block"]
    comments: Reason | None = None


@tool("memory.handoff_answer", "Answer a handoff", Needs.WRITE)
def answer(call: Call, arguments: AnswerArguments) -> Noted:
    """Answer a handoff, which closes it."""
    answered = handoffs.answer_handoff(
        call.actor, call.project, arguments.id, arguments.verdict, arguments.comments
    )
    return {"ok": True, "id": answered.id}


class CheckpointArguments(Arguments):
    text: Annotated[str, Field(max_length=limits.CHECKPOINT)]
    label: str | None = None


@tool("memory.checkpoint", "Save a checkpoint", Needs.WRITE)
def checkpoint(call: Call, arguments: CheckpointArguments) -> Noted:
    """Note where your work stands. It comes back after compaction, and in the next session."""
    session = call.session()
    saved = checkpoints.save_checkpoint(
        call.actor,
        call.project,
        arguments.text,
        label=arguments.label,
        session_id=session.id if session else None,
    )
    return {"ok": True, "id": saved.id}
