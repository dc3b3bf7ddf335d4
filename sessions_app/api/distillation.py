"""The routes through which a client lends its own model. docs/distilling.md has the steps."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from oauth.throttling import check_rate
from sessions_app.api.base import ProjectView, SessionView, ok
from sessions_app.api.fields import Count, Flag, Reply, Shape, Text
from sessions_app.distillation import prompt, runs
from sessions_app.models import Lesson


class Job(Shape):
    session = Text()
    instructions = Text()
    material = Text()
    schema = serializers.DictField()


class Distilled(Shape):
    kind = Text()
    title = Text()
    text = Text()
    live = Flag()


class Dropped(Shape):
    item = Count()
    reason = Text()


class ClaimDistillation(ProjectView):
    """Hands out the prompt for one of the caller's idle sessions, or null if none is due."""

    class Takes(Shape):
        agent = Text(max_length=limits.NAME, required=False)

    class Returns(Reply):
        job = Job(allow_null=True)

    def post(self, request: Request, slug: str) -> Response:
        check_rate(self.actor)
        agent = self.validated(self.Takes).get("agent", "")
        if (job := runs.claim(self.actor, self.project, agent=agent)) is None:
            return ok(job=None)
        asked = {"instructions": prompt.INSTRUCTIONS, "material": job.prompt.material}
        return ok(job={"session": job.session.id, **asked, "schema": prompt.SCHEMA})


class FinishDistillation(SessionView):
    """Takes what the model wrote, and keeps what passes the checks. Null gives the session back."""

    class Takes(Shape):
        answer = Text(allow_null=True, allow_blank=True)
        model = Text(max_length=limits.NAME)

    class Returns(Reply):
        kept = Distilled(many=True)
        dropped = Dropped(many=True)

    def post(self, request: Request, slug: str, session_id: str) -> Response:
        body = self.validated(self.Takes)
        if body["answer"] is None:
            runs.release(self.actor, self.session)
            return ok(kept=[], dropped=[])
        result = runs.finish(self.actor, self.session, body["answer"], body["model"])
        dropped = [{"item": item, "reason": reason} for item, reason in result.dropped.items()]
        return ok(kept=[_described(lesson) for lesson in result.kept], dropped=dropped)


def _described(lesson: Lesson) -> dict[str, object]:
    row = lesson.memory or lesson.proposal
    fields = {"kind": lesson.kind, "title": row.title if row else "", "text": lesson.gist}
    return fields | {"live": lesson.memory is not None}
