from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits, projects
from memories.errors import Forbidden, InvalidInput
from memories.models import Project
from memories.repositories import bindings
from memories.repositories.identity import FINGERPRINT
from rembric.mcp.arguments import Arguments, Slug
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from rembric.mcp.tools.projects import choose


class BindArguments(Arguments):
    slug: Slug


class CreateArguments(BindArguments):
    display_name: Annotated[str | None, Field(alias="displayName", max_length=limits.NAME)] = None
    bind_repository: Annotated[bool, Field(alias="bindRepository")] = False


class BindResult(TypedDict):
    slug: str
    projectId: str
    bound: bool


@tool("project.create", "Create a project", Needs.NOTHING, read_only=False)
def create(call: Call, arguments: CreateArguments) -> BindResult:
    """Create a project, if the user asks."""
    try:
        call.actor.require_project_creator()
    except Forbidden as refusal:
        raise Forbidden(refusal.message, code="admin_token_required") from None
    names = arguments.slug, arguments.display_name
    if arguments.bind_repository:
        return _bound(call, bindings.create_bound_project(call.actor, _fingerprint(call), *names))
    project = projects.create_project(call.actor, *names)
    return {"slug": project.slug, "projectId": project.id, "bound": False}


@tool(
    "project.bind_repository",
    "Bind this repository",
    Needs.NOTHING,
    read_only=False,
    idempotent=True,
)
def bind_repository(call: Call, arguments: BindArguments) -> BindResult:
    """File this git repository under the project that the user names."""
    project = projects.get_project(call.actor, arguments.slug)
    bindings.bind_repository(call.actor, project, _fingerprint(call))
    return _bound(call, project)


def _fingerprint(call: Call) -> str:
    if call.fingerprint is None or not FINGERPRINT.fullmatch(call.fingerprint):
        raise InvalidInput(
            "This connection names no git repository with a commit. "
            "Ask the user to run `rembric init` in it.",
            code="invalid_repository_fingerprint",
        )
    return call.fingerprint


def _bound(call: Call, project: Project) -> BindResult:
    # The bridge looks its project up only when it starts.
    if call.is_unbound:
        choose(call, project)
    return {"slug": project.slug, "projectId": project.id, "bound": True}
