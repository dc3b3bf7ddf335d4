from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits
from memories.errors import NotFound
from rembric.mcp.arguments import Arguments, Ids, NoArguments
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from rembric.mcp.rows import Marks, marks
from rembric_client.text import snippet
from sessions_app.block import CONTENT_LENGTH
from sessions_app.learning import diagnosis, outcomes, precedents, reflection
from sessions_app.models import Lesson


class OutcomeArguments(Arguments):
    ids: Annotated[Ids, Field(max_length=limits.BATCH)]
    outcome: Literal["success", "failure", "unused"]


class OutcomeResult(TypedDict):
    ok: bool
    ids: list[str]


@tool("memory.outcome", "Report an outcome", Needs.WRITE, idempotent=True)
def outcome(call: Call, arguments: OutcomeArguments) -> OutcomeResult:
    """Say whether recalled memories helped (success), misled (failure) or were no use."""
    session = call.session()
    ids = outcomes.report_outcome(
        call.actor, call.project, arguments.ids, arguments.outcome, session.id if session else None
    )
    return {"ok": True, "ids": ids}


class DiagnoseArguments(Arguments):
    error: Annotated[str, Field(min_length=1, max_length=limits.QUERY)]
    command: str = ""


class MatchRow(Marks):
    id: str
    content: str
    known: bool


class PrecedentRow(TypedDict):
    id: str | None
    at: str
    happened: str


class DiagnoseResult(TypedDict):
    matches: list[MatchRow]
    history: list[PrecedentRow]


@tool("memory.diagnose", "Diagnose an error", Needs.READ)
def diagnose(call: Call, arguments: DiagnoseArguments) -> DiagnoseResult:
    """Find the fix for an error's output, or what followed it before."""
    found = diagnosis.diagnose(call.actor, [call.project], arguments.error, arguments.command)
    earlier = precedents.precedents_of(call.actor, call.project, arguments.error)
    return {
        "matches": [
            {
                "id": memory.id,
                "content": snippet(memory.content, CONTENT_LENGTH),
                "known": known,
                **marks(memory),
            }
            for memory, known in found
        ],
        "history": [
            {"id": id, "at": f"{at:%Y-%m-%d}", "happened": text} for id, at, text in earlier
        ],
    }


class LessonRow(TypedDict):
    kind: str
    state: Literal["live", "personal", "waiting"]
    text: str
    id: NotRequired[str]


class ReflectResult(TypedDict):
    policy: str
    lessons: list[LessonRow]
    turnsWaiting: int


@tool("memory.reflect", "Reflect", Needs.WRITE, idempotent=True)
def reflect(call: Call, arguments: NoArguments) -> ReflectResult:
    """When the user asks, learn from this session now and list its lessons."""
    if (session := call.session()) is None:
        raise NotFound("No captured session is open here.", code="session_not_found")
    waiting = reflection.reflect_on_request(call.actor, session)
    rows = [row for lesson in reflection.lessons_of(session) if (row := _lesson_row(call, lesson))]
    return {"policy": call.project.learning, "lessons": rows, "turnsWaiting": waiting}


def _lesson_row(call: Call, lesson: Lesson) -> LessonRow | None:
    memory, proposal = lesson.memory, lesson.proposal
    if memory and memory.is_active and call.actor.can_read(memory.project):
        return {
            "kind": lesson.kind,
            "state": "live" if memory.project_id == lesson.project_id else "personal",
            "text": snippet(memory.content, CONTENT_LENGTH),
            "id": memory.id,
        }
    if proposal and proposal.is_pending:
        return {"kind": lesson.kind, "state": "waiting", "text": proposal.text}
    return None
