"""A session's life, from its start to its end."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.validators import RegexValidator
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from memories.clock import iso
from memories.errors import Conflict, Held
from sessions_app import hints, lifecycle, nudges
from sessions_app.api.base import ProjectView, SessionView, ok
from sessions_app.api.fields import ClosedShape, Flag, Reply, Shape, Text
from sessions_app.learning import subagents
from sessions_app.models import Session
from sessions_app.summaries import write_summary
from sessions_app.summary_merge import cut_summary, cut_title


class Title(Text):
    def __init__(self) -> None:
        super().__init__(required=False, help_text=f"Cut to its first {limits.TITLE} characters.")

    def run_validation(self, *args: Any, **kwargs: Any) -> str:
        return cut_title(super().run_validation(*args, **kwargs))


class Summary(Text):
    def __init__(self, *, required: bool) -> None:
        super().__init__(
            required=required, help_text=f"Cut to its last {limits.SUMMARY:,} characters."
        )

    def run_validation(self, *args: Any, **kwargs: Any) -> str:
        return cut_summary(super().run_validation(*args, **kwargs))


class HoldableReply(Reply):
    status = serializers.ChoiceField(
        ["held"], required=False, help_text="The text waits for a curator's approval."
    )
    proposalIds = serializers.ListField(child=Text(), required=False)
    message = Text(required=False)


@contextmanager
def noting_hold() -> Iterator[dict[str, Any]]:
    """Lets a route go on when the project's policy holds its text. Yields what the reply adds."""
    held: dict[str, Any] = {}
    try:
        yield held
    except Held as hold:
        held.update(hold.as_payload())


class StartSession(ProjectView):
    """Starts a session. For an id that the token holds already, it only notes activity."""

    class Takes(Shape):
        id = Text(
            validators=[
                RegexValidator(r"^[A-Za-z0-9_-]{8,128}\Z", "Must be 8 to 128 of A-Z a-z 0-9 _ -.")
            ]
        )
        cwd = Text(required=False, allow_blank=True, max_length=limits.FOLDER_PATH)
        agent = Text(required=False, max_length=limits.NAME)
        description = Text(required=False, allow_blank=True, max_length=limits.SESSION_DESCRIPTION)

    class Returns(Reply):
        sessionId = Text()
        scope = serializers.ChoiceField(["project"])
        projectId = Text()
        startedAt = serializers.DateTimeField()
        title = Text(allow_null=True)
        created = Flag()

    def post(self, request: Request, **_: str) -> Response:
        body = self.validated(self.Takes)
        session, created = self._start(body.pop("id"), body)
        return ok(
            sessionId=session.id,
            scope="project",
            projectId=self.project.id,
            startedAt=iso(session.started_at),
            title=session.title if session.project_id == self.project.id else None,
            created=created,
        )

    def _start(self, session_id: str, body: dict[str, Any]) -> lifecycle.Started:
        try:
            return lifecycle.start_session(self.actor, self.project, session_id=session_id, **body)
        except Conflict:
            # Plugins expect a collision only with another token.
            mine = Session.objects.filter(id=session_id, principal=self.actor.principal_id)
            if (elsewhere := self.actor.visible(mine).first()) is None:
                raise
            return lifecycle.Started(elsewhere, created=False)


class WriteSummary(SessionView):
    """Stores a summary and a title. Text that is not final never replaces text that is."""

    class Takes(Shape):
        summary = Summary(required=True)
        title = Title()
        final = Flag(default=False)

    class Returns(HoldableReply):
        sessionId = Text()
        summary = Text(allow_null=True)
        title = Text(allow_null=True)
        summaryFinal = Flag()
        titleFinal = Flag()

    def post(self, request: Request, **_: str) -> Response:
        session = self.session
        with noting_hold() as held:
            write_summary(self.actor, session, **self.validated(self.Takes))
        return ok(
            sessionId=session.id,
            summary=session.summary,
            title=session.title,
            summaryFinal=session.summary_final,
            titleFinal=session.title_final,
            **held,
        )


class EndSession(SessionView):
    """Stores a summary and a title, if given, and ends the session: both or neither."""

    class Takes(WriteSummary.Takes):
        summary = Summary(required=False)

    class Returns(HoldableReply):
        sessionId = Text()
        endedAt = serializers.DateTimeField(allow_null=True)
        summary = Text(allow_null=True)
        title = Text(allow_null=True)

    def post(self, request: Request, **_: str) -> Response:
        session, body = self.session, self.validated(self.Takes)
        with lifecycle.changing(self.actor, session):
            with noting_hold() as held:
                write_summary(self.actor, session, **body)
            lifecycle.end_session(self.actor, session)
        return ok(
            sessionId=session.id,
            endedAt=iso(session.ended_at),
            summary=session.summary,
            title=session.title,
            **held,
        )


class ResumeSession(SessionView):
    """Reopens an ended or abandoned session."""

    class Takes(ClosedShape):
        pass

    class Returns(Reply):
        sessionId = Text()
        status = serializers.ChoiceField([Session.Status.ACTIVE.value])
        startedAt = serializers.DateTimeField()
        resumedAt = serializers.DateTimeField()
        previousStatus = serializers.ChoiceField(Session.Status.values)
        previousEndedAt = serializers.DateTimeField(allow_null=True)
        title = Text(allow_null=True)

    def post(self, request: Request, **_: str) -> Response:
        session = self.session
        self.validated(self.Takes)
        resumed = lifecycle.resume_session(self.actor, session)
        hints.forget_file_hints(session)
        return ok(
            sessionId=session.id,
            status=session.status,
            startedAt=iso(session.started_at),
            resumedAt=iso(session.last_activity_at),
            previousStatus=resumed.previous_status,
            previousEndedAt=iso(resumed.previous_ended_at),
            title=session.title,
        )


class ReportTurn(SessionView):
    """Notes a finished turn. `lines` may remind the model to save, or to summarise."""

    class Takes(Shape):
        usedTools = Flag()
        title = Title()

    class Returns(HoldableReply):
        sessionId = Text()
        lines = serializers.ListField(child=Text())

    def post(self, request: Request, **_: str) -> Response:
        session, body = self.session, self.validated(self.Takes)
        with lifecycle.changing(self.actor, session):
            with noting_hold() as held:
                if "title" in body and session.is_active:
                    write_summary(self.actor, session, title=body["title"], final=False)
            lines = nudges.report_turn(self.actor, session, used_tools=body["usedTools"])
        return ok(sessionId=session.id, lines=lines, **held)


class CaptureLearnings(SessionView):
    """Saves each item under the "Key Learnings" heading of a subagent's report."""

    class Takes(Shape):
        report = Text()
        agentType = Text(required=False, max_length=limits.NAME)

    class Returns(HoldableReply):
        saved = serializers.IntegerField()
        skipped = serializers.IntegerField()
        ids = serializers.ListField(child=Text())
        candidatesDetected = serializers.IntegerField()
        reason = Text(required=False)

    def post(self, request: Request, **_: str) -> Response:
        body = self.validated(self.Takes)
        captured = subagents.Captured(reason="The learnings wait for a curator's approval.")
        with noting_hold() as held:
            captured = subagents.capture_learnings(
                self.actor, self.session, body["report"], body.get("agentType", "")
            )
        return ok(
            saved=len(captured.saved),
            skipped=captured.skipped,
            ids=[saved.memory.id for saved in captured.saved],
            candidatesDetected=sum(saved.candidates_detected for saved in captured.saved),
            **({"reason": captured.reason} if captured.reason else {}),
            **held,
        )
