"""The views that every route builds on. They make the checks in the documented order."""

import json
from typing import Any, cast

from django.http import HttpRequest, HttpResponseBase
from rest_framework.exceptions import ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from memories import projects
from memories.access import Actor
from memories.errors import InvalidInput
from memories.lib.json_bodies import parse_json, read_body
from memories.models import Project
from oauth.models import Person
from sessions_app.api.errors import no_such_route
from sessions_app.attribution import get_own_session
from sessions_app.models import Session


def ok(**fields: Any) -> Response:
    return Response({"ok": True, **fields})


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], "application/json"


class ApiView(APIView):
    """Needs a valid token, and knows its holder as `self.actor`."""

    http_method_names = ["get", "post"]
    content_negotiation_class = AlwaysJson
    actor: Actor

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method not in self.allowed_methods:
            return no_such_route(request)
        return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = cast(Actor, request.auth)

    def person(self) -> Person:
        return Person.objects.get(pk=self.actor.person_id or 0)

    def body(self) -> Any:
        """The JSON body, or `{}`. Read it once, and never through `request.data`.

        Hooks send any `Content-Type`, and shells cut text in the middle of a character.
        """
        raw = read_body(self.request._request)
        return parse_json(raw.decode(json.detect_encoding(raw), "replace")) if raw.strip() else {}

    def validated(self, shape: type[Serializer[Any]]) -> dict[str, Any]:
        """The body's checked fields. One that is not JSON will do where none is needed."""
        try:
            body = self.body()
        except InvalidInput:
            if not shape(data={}).is_valid():
                raise
            body = {}
        serializer = shape(data={} if body is None else body)
        if not serializer.is_valid():
            raise ValidationError(serializer.errors)
        return dict(serializer.validated_data)


class ProjectView(ApiView):
    """A route under `<slug>`. Handlers find the project in `self.project`."""

    writes = True
    project: Project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.project = self.get_project(kwargs["slug"])
        self.actor.require_read(self.project)
        if self.writes:
            self.actor.require_write(self.project)

    def get_project(self, slug: str) -> Project:
        return projects.get_project(self.actor, slug)


class SessionView(ProjectView):
    """A route under one of the caller's own sessions, which handlers find in `self.session`."""

    session: Session

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.session = get_own_session(self.actor, self.project, kwargs["session_id"])
        self.session.project = self.project
