"""The routes of docs/hook-protocol.md, which has every field.

`Takes` and `Returns` only outline them for OpenAPI. Bodies are checked by `capture.shapes` and
`recall.request`, at a fraction of a serializer's cost.
"""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from memories.errors import Forbidden, InvalidInput
from memories.lib.json_bodies import load_json, read_body
from memories.models import Project
from memories.search import embedding
from memories.sweeps import sweep_warnings
from oauth.people import private_project
from rembric_client import __version__
from sessions_app.api.base import ProjectView, ok
from sessions_app.api.fields import Count, Flag, Reply, Shape, Text
from sessions_app.capture import health, ingestion, queries
from sessions_app.capture.shapes import parse, to_milliseconds
from sessions_app.recall import builder
from sessions_app.recall.request import RecallRequest
from sessions_app.recall.selection import prepare_for_prompt

PRIVATE = "~"
SEARCH_STATES = {"ready": "ready", "loading": "warming"}


class Policy(Shape):
    capture = Flag()
    retentionDays = Count()
    historyDays = Count()


class HookReply(Reply):
    version = Text()
    policy = Policy()


class HookView(ProjectView):
    """Until it is first written to, a private project is an unsaved and so an empty one."""

    writes = False

    def get_project(self, slug: str) -> Project:
        if slug != PRIVATE:
            return super().get_project(slug)
        if not self.actor.reaches_private:
            raise Forbidden(f"{self.actor.name} was not given your private preferences.")
        if not self.writes:
            found = Project.objects.filter(owner=self.actor.person_id).first()
            return found or Project(owner_id=self.actor.person_id)
        if not self.actor.writes:
            raise Forbidden(f"{self.actor.name} may read but not write.")
        return private_project(self.person())

    def reply(self, **fields: Any) -> Response:
        policy = {
            "capture": self.project.capture,
            "retentionDays": self.project.retention_days,
            "historyDays": self.project.days_of_history,
        }
        return ok(version=__version__, policy=policy, **fields)


class StoreEvents(HookView):
    """Stores a batch of events, and answers for each."""

    writes = True

    class Takes(Shape):
        events = serializers.ListField(max_length=limits.EVENTS_PER_BATCH)

    class Returns(HookReply):
        results = serializers.ListField(child=serializers.DictField())

    def post(self, request: Request, slug: str) -> Response:
        # Not `self.body()`, which would refuse the whole batch for one event that is too deep.
        body = load_json(read_body(request._request).decode("utf-8-sig", "replace"))
        events = body.get("events") if isinstance(body, dict) else None
        if not isinstance(events, list):
            raise InvalidInput("events: send a list of events.")
        version = request.META.get("HTTP_X_REMBRIC_CLIENT", "")
        results = ingestion.ingest(
            self.actor, self.project, events, client_version=version, sent_at=body.get("sentAt")
        )
        stored = (e for e, r in zip(events, results, strict=True) if r["status"] == "stored")
        if waiting := [event for event in stored if _awaits_prompt(event)]:
            prepare_for_prompt(self.actor, self.project, waiting[-1].get("session") or "")
        return self.reply(results=results)


def _awaits_prompt(event: dict[str, Any]) -> bool:
    is_live = not (event.get("backfill") or event.get("subagent"))
    return is_live and event["kind"] in ("session_start", "reply")


class Recall(HookView):
    """The block for the model at one moment of a conversation. It writes nothing."""

    class Takes(Shape):
        moment = Text(allow_blank=True)

    class Returns(HookReply):
        block = Text(allow_blank=True)
        notice = Text(allow_blank=True)
        marks = serializers.ListField(child=Text())
        receipt = serializers.DictField()
        fallback = Text(allow_blank=True, required=False)
        candidates = serializers.ListField(child=serializers.DictField(), required=False)

    def post(self, request: Request, slug: str) -> Response:
        asked = parse(RecallRequest, self.body())
        fields = builder.recall(self.actor, self.project, asked)._asdict()
        if (selection := fields.pop("selection")) and asked.explain:
            fields["candidates"] = [
                {name: getattr(each, name) for name in ("id", "verdict", "chance", "signals")}
                for each in (*selection.memories, *selection.history)
            ]
        return self.reply(**{name: value for name, value in fields.items() if value is not None})


class ReadStatus(HookView):
    """The project's policy, and when each of the caller's agents was last heard from."""

    class Returns(HookReply):
        project = Text(allow_null=True)
        person = Text()
        canWrite = Flag()
        search = serializers.ChoiceField(["ready", "warming", "keywords"])
        agents = serializers.ListField(child=serializers.DictField())
        warnings = serializers.ListField(child=Text())

    def get(self, request: Request, slug: str) -> Response:
        agents = [each.heartbeat for each in health.agents_of(self.actor, self.project)]
        return self.reply(
            project=self.project.slug or None,
            person=self.person().username,
            canWrite=self.actor.can_write(self.project),
            search=SEARCH_STATES.get(embedding.status().state, "keywords"),
            agents=[
                {"agent": each.agent, "lastEventAt": to_milliseconds(each.last_event_at)}
                for each in agents
            ],
            warnings=sweep_warnings(),
        )


class ReadActivity(HookView):
    """The stored events of the token's owner."""

    class Returns(HookReply):
        events = serializers.ListField(child=serializers.DictField())
        cursor = Text(allow_null=True)

    def get(self, request: Request, slug: str) -> Response:
        given = {name: value for name, value in request.query_params.items() if value}
        page = queries.activity(self.actor, self.project, parse(queries.ActivityQuery, given))
        return self.reply(events=page.events, cursor=page.cursor)
