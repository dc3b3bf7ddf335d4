"""What a tool knows about its caller, and the project and session that it works in."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.utils.functional import cached_property

from memories import projects
from memories.access import Actor, project_archived
from memories.errors import Conflict, Forbidden
from memories.models import Project
from memories.transactions import writing
from rembric.models import Connection
from sessions_app.attribution import attribute
from sessions_app.models import Session


class Scope(NamedTuple):
    project: Project
    source: str


@dataclass
class Call:
    request: HttpRequest
    actor: Actor
    slug: str | None = None
    url_project: Project | None = None  # Empty when the slug is unknown or out of reach.
    connection: Connection | None = None
    root_slug: str | None = None  # From the roots that a stateless client sent with this call.

    @property
    def project(self) -> Project:
        return self.scope.project

    @cached_property
    def scope(self) -> Scope:
        if self.slug is not None:
            if self.url_project is None:
                raise projects.no_such_project(self.actor, self.slug)
            return Scope(self.url_project, "url-path")
        if self.is_unbound:
            raise Conflict(
                "This repository has no project. Ask the user which it should have, then call "
                "project.bind_repository, or project.create with bindRepository.",
                code="project_unbound",
            )
        if self.connection and (chosen := self.connection.project):
            self.actor.require_read(chosen)
            if chosen.is_archived:
                raise project_archived(chosen)
            return Scope(chosen, self.connection.source)
        if rooted := projects.find_live_project(self.actor, self.root_slug):
            return Scope(rooted, Connection.Source.ROOTS)
        return Scope(self._default_project(), "default")

    @property
    def fingerprint(self) -> str | None:
        """The root commit of the bridge's repository, or `unavailable`. It selects nothing."""
        return self.header("X-Rembric-Repo-Fingerprint")

    @property
    def is_unbound(self) -> bool:
        """The bridge found no project for its repository, and none may be guessed."""
        chosen = self.connection is not None and self.connection.source == Connection.Source.TOOL
        return self.slug is None and self.fingerprint is not None and not chosen

    @property
    def declared_session_id(self) -> str | None:
        return self.header("X-Rembric-Session")

    @property
    def pinned_session_id(self) -> str | None:
        return self.connection.pinned_session_id if self.connection else None

    def header(self, name: str) -> str | None:
        value: str | None = self.request.META.get(f"HTTP_{name.upper().replace('-', '_')}")
        return value

    def session(
        self, explicit_id: str | None = None, *, closed_pin: bool = False
    ) -> Session | None:
        """The session that this call's write belongs to, if that can be told."""
        return attribute(
            self.actor,
            self.project,
            declared_id=self.declared_session_id,
            explicit_id=explicit_id,
            pinned_id=self.pinned_session_id,
            closed_pin=closed_pin,
        )

    def remember(self, **fields: Any) -> None:
        """Changes the connection's state. A stateless caller has none."""
        if self.connection is None:
            return
        with writing():
            Connection.objects.filter(id=self.connection.id).update(**fields)
        for name, value in fields.items():
            setattr(self.connection, name, value)
        self.__dict__.pop("scope", None)

    def _default_project(self) -> Project:
        default = projects.default_project()
        if self.actor.can_read(default):
            return default
        cannot_choose = self.actor.via_oauth or not self.actor.attended
        if cannot_choose and (sole := projects.sole_project(self.actor)):
            return sole
        reachable = self.actor.projects().live().shared().first()
        advice = f" Connect to /mcp/{reachable.slug}, or call project.use." if reachable else ""
        raise Forbidden(f"{self.actor.name} cannot reach the default project.{advice}")
