from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits, projects
from memories.clock import iso
from rembric.mcp import paging
from rembric.mcp.arguments import Arguments, Id, SessionId, Slug, Title
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric.mcp.tools.projects import check_choosable, choose
from sessions_app import lifecycle
from sessions_app.attribution import get_own_session, no_such_session
from sessions_app.models import Session
from sessions_app.summaries import write_summary


class StartArguments(Arguments):
    agent: Annotated[str, Field(min_length=1, max_length=limits.NAME)] | None = None
    description: Annotated[str, Field(max_length=limits.SESSION_DESCRIPTION)] | None = None
    project: Slug | None = None


class StartResult(TypedDict):
    sessionId: str
    scope: str
    projectId: str
    startedAt: str
    title: str | None
    reused: bool
    agent: str


@tool(
    "memory.session_start", "Start a session", Needs.NOTHING, read_only=False, toolsets=(ALL, CORE)
)
def start(call: Call, arguments: StartArguments) -> StartResult:
    """Start a session, or adopt the open one, if the host started none."""
    if arguments.project is None:
        project = call.project
    else:
        check_choosable(call, arguments.project)
        project = projects.get_project(call.actor, arguments.project)
    session, created = lifecycle.adopt_or_start_session(
        call.actor,
        project,
        [call.declared_session_id, call.pinned_session_id],
        agent=arguments.agent,
        description=arguments.description,
    )
    if arguments.project is not None:
        choose(call, project)
    call.remember(pinned_session=session)
    return {
        "sessionId": session.id,
        "scope": "project",
        "projectId": project.id,
        "startedAt": iso(session.started_at),
        "title": session.title,
        "reused": not created,
        "agent": session.agent,
    }


class SummaryArguments(Arguments):
    summary: Annotated[str, Field(min_length=1, max_length=limits.SUMMARY)]
    title: Title | None = None
    session_id: SessionId = None


class SummaryResult(TypedDict):
    ok: bool
    sessionId: str
    summary: str | None
    title: str | None
    summaryFinal: bool
    titleFinal: bool
    applied: bool
    discardReason: NotRequired[str]


@tool(
    "memory.session_summary",
    "Summarise the session",
    Needs.WRITE,
    idempotent=True,
    toolsets=(ALL, CORE),
)
def summarise(call: Call, arguments: SummaryArguments) -> SummaryResult:
    """Record the session's state before ending a working turn, under ## Goal, ## Accomplished,
    ## Decisions+why, ## Verified+how, ## Unfinished+why and ## Files, each on its own line. Sent
    sections replace stored ones; others stay.
    """
    session = _own_session(call, arguments.session_id)
    applied = write_summary(
        call.actor, session, summary=arguments.summary, title=arguments.title, final=True
    )
    result: SummaryResult = {
        "ok": True,
        "sessionId": session.id,
        "summary": session.summary,
        "title": session.title,
        "summaryFinal": session.summary_final,
        "titleFinal": session.title_final,
        "applied": applied,
    }
    if not applied:
        result["discardReason"] = "terminal_final"
    return result


class EndArguments(Arguments):
    session_id: SessionId = None


class EndResult(TypedDict):
    ok: bool
    sessionId: str
    endedAt: str | None
    applied: bool


@tool("memory.session_end", "End the session", Needs.WRITE, idempotent=True)
def end(call: Call, arguments: EndArguments) -> EndResult:
    """End the session when its work is over. Write the summary first."""
    session = _own_session(call, arguments.session_id)
    applied = lifecycle.end_session(call.actor, session)
    if call.pinned_session_id == session.id and session.status != Session.Status.ABANDONED:
        call.remember(pinned_session=None)
    return {
        "ok": True,
        "sessionId": session.id,
        "endedAt": iso(session.ended_at),
        "applied": applied,
    }


class ResumeArguments(Arguments):
    session_id: Annotated[Id, Field(alias="sessionId")]


class ResumeResult(TypedDict):
    ok: bool
    sessionId: str
    status: str
    startedAt: str
    resumedAt: str
    previousStatus: str
    previousEndedAt: str | None
    title: str | None


@tool("memory.session_resume", "Resume a session", Needs.WRITE, idempotent=True)
def resume(call: Call, arguments: ResumeArguments) -> ResumeResult:
    """Reopen your session, and file later writes under it."""
    session = get_own_session(call.actor, call.project, arguments.session_id)
    resumed = lifecycle.resume_session(call.actor, session)
    call.remember(pinned_session=session)
    return {
        "ok": True,
        "sessionId": session.id,
        "status": session.status,
        "startedAt": iso(session.started_at),
        "resumedAt": iso(session.last_activity_at),
        "previousStatus": resumed.previous_status,
        "previousEndedAt": iso(resumed.previous_ended_at),
        "title": session.title,
    }


class SessionRow(TypedDict):
    id: str
    by: str
    branch: str | None
    agent: str
    status: str
    startedAt: str
    endedAt: str | None
    lastActivityAt: str | None
    title: str | None
    summary: str | None
    summaryFinal: bool


class SessionsResult(paging.PageFields):
    sessions: list[SessionRow]


@tool("memory.session_get_batch", "Read whole sessions", Needs.READ)
def get_batch(call: Call, arguments: paging.Selection) -> SessionsResult:
    """Read sessions' whole summaries: by ids, or active between from and to. Follow nextOffset."""
    sessions = Session.objects.filter(project=call.project).live().attributed()
    page = paging.select(
        arguments,
        "session",
        sessions.in_bulk,
        lambda start, end: sessions.during(start, end).not_empty().newest_first(),
    )
    result: SessionsResult = {"sessions": [_row(each) for each in page.records], **page.fields}
    if result["errors"] and not page.records:
        raise paging.batch_failure([error["code"] for error in result["errors"]], result)
    return result


def _own_session(call: Call, explicit_id: str | None) -> Session:
    session = call.session(explicit_id, closed_pin=True)
    if session is None:
        raise no_such_session()
    return session


def _row(session: Session) -> SessionRow:
    return {
        "id": session.id,
        "by": session.author,
        "branch": session.branch,
        "agent": session.agent,
        "status": session.status,
        "startedAt": iso(session.started_at),
        "endedAt": iso(session.ended_at),
        "lastActivityAt": iso(session.last_activity_at),
        "title": session.title,
        "summary": session.summary,
        "summaryFinal": session.summary_final,
    }
