"""What the terminal's routes share."""

from itertools import chain
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits, projects
from memories.errors import Forbidden
from memories.models import Project
from oauth import sign_in
from oauth.throttling import check_rate
from sessions_app.api.base import ApiView, ok
from sessions_app.api.fields import Count, Flag, Shape, Text, Texts
from sessions_app.api.hooks import PRIVATE

FARTHEST_ROW = 1_000_000


class InProjects(Shape):
    projects = Texts(child=Text(), max_length=limits.IMPORT_PROJECTS, help_text="Empty for all.")
    recalled = Flag(default=False, help_text="Also the others that their blocks draw on.")


class Paged(InProjects):
    limit = Count(min_value=1, max_value=limits.TERMINAL_ROWS, default=20)
    offset = Count(min_value=0, max_value=FARTHEST_ROW, default=0)


class Proof(Shape):
    password = Text(required=False, allow_blank=True)


class TerminalView(ApiView):
    """Every route is a POST, which keeps queries and passwords out of access logs."""

    Takes: type[Shape]
    asked: dict[str, Any]

    def post(self, request: Request) -> Response:
        check_rate(self.actor)
        self.asked = self.validated(self.Takes)
        return ok(**self.answer())

    def answer(self) -> dict[str, Any]:
        raise NotImplementedError

    def act_as_person(self) -> None:
        """Agents hold the token too, so its owner must prove that they are at the keyboard."""
        person = self.person()
        if not self.asked.get("password"):
            raise Forbidden(
                f"This needs {person.username}'s password. An agent's token is not enough.",
                code="password_required",
            )
        sign_in.confirm_presence(self.request._request, person, self.asked["password"])
        self.actor = person.as_actor()

    def projects(self) -> list[Project]:
        """Those that were named, or else all within reach."""
        reach, found = self.actor.projects(), list[Project]()
        for slug in self.asked["projects"]:
            if slug == PRIVATE:
                found += reach.exclude(owner=None)
            elif project := projects.find_project(self.actor, slug):
                found.append(project)
            else:
                raise projects.no_such_project(self.actor, slug)
        if self.asked.get("recalled"):
            wider = (projects.recalled_with(self.actor, project) for project in found)
            found = list(dict.fromkeys(chain.from_iterable(wider)))
        return found if self.asked["projects"] else list(reach)
