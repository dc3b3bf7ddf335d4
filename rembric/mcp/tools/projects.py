from typing import Annotated, NotRequired

from django.db.models import Count
from pydantic import Field
from typing_extensions import TypedDict

from memories import projects
from memories.errors import Conflict, NotFound
from memories.models import Memory, Project
from memories.repositories.identity import FINGERPRINT
from rembric.mcp.arguments import Arguments, NoArguments, Slug
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool
from rembric.models import Connection
from sessions_app.models import Session


class UseArguments(Arguments):
    slug: Slug
    autocreate: bool = False
    confirm_switch: Annotated[bool, Field(alias="confirmSwitch")] = False


class UseResult(TypedDict):
    slug: str
    projectId: str
    created: bool
    switched: bool
    source: str
    previousSlug: NotRequired[str | None]


@tool("project.use", "Choose the project", Needs.NOTHING, read_only=False)
def use(call: Call, arguments: UseArguments) -> UseResult:
    """Make a project this connection's own. Ask the user before autocreate or confirmSwitch."""
    slug = arguments.slug
    check_choosable(call, slug)
    creates = arguments.autocreate and projects.find_project(call.actor, slug) is None
    if creates:
        projects.check_creatable(call.actor, slug)
    known = None if creates else projects.get_project(call.actor, slug)

    remembers = call.slug is None and not call.is_unbound
    previous = call.connection.project if call.connection and remembers else None
    if previous is not None and previous != known:
        _check_switch(call, previous, arguments)
    project = known or projects.create_project(call.actor, slug)
    call.actor = call.actor.including(project)
    if previous != project:
        choose(call, project)
    result: UseResult = {
        "slug": project.slug,
        "projectId": project.id,
        "created": creates,
        "switched": previous not in (None, project),
        "source": call.scope.source,
    }
    if call.slug is None and previous != project:
        result["previousSlug"] = previous.slug if previous else None
    return result


class ListArguments(Arguments):
    include_archived: Annotated[bool, Field(alias="includeArchived")] = False


class ProjectRow(TypedDict):
    slug: str
    displayName: str | None
    archived: bool
    activeMemoryCount: int


class ListResult(TypedDict):
    projects: list[ProjectRow]


@tool("project.list", "List projects", Needs.NOTHING)
def list_projects(call: Call, arguments: ListArguments) -> ListResult:
    """List the projects that this token may read."""
    reachable = call.actor.projects().shared()
    if not arguments.include_archived:
        reachable = reachable.live()
    active = Memory.objects.active().filter(project__in=reachable)
    counts = dict(active.values_list("project").annotate(total=Count("*")))
    return {
        "projects": [
            {
                "slug": project.slug,
                "displayName": project.display_name,
                "archived": project.is_archived,
                "activeMemoryCount": counts.get(project.id, 0),
            }
            for project in reachable
        ]
    }


class Repository(TypedDict):
    fingerprint: str | None


class CurrentResult(TypedDict):
    slug: str | None
    projectId: str | None
    source: str
    suggestedSlugs: list[str]
    repository: NotRequired[Repository]


@tool("project.current", "Name the current project", Needs.NOTHING)
def current(call: Call, arguments: NoArguments) -> CurrentResult:
    """Say which project calls work in, and how it was chosen."""
    result = _current(call)
    if call.fingerprint is not None:
        is_known = FINGERPRINT.fullmatch(call.fingerprint)
        result["repository"] = {"fingerprint": call.fingerprint if is_known else None}
    return result


def _current(call: Call) -> CurrentResult:
    if call.is_unbound:
        return {"slug": None, "projectId": None, "source": "unbound", "suggestedSlugs": []}
    try:
        project, source = call.scope
    except NotFound:
        return {"slug": None, "projectId": None, "source": "url-path", "suggestedSlugs": []}
    suggested = call.connection.suggested_slug if call.connection else call.root_slug
    return {
        "slug": project.slug,
        "projectId": project.id,
        "source": source,
        "suggestedSlugs": [suggested] if suggested and suggested != project.slug else [],
    }


def check_choosable(call: Call, slug: str) -> None:
    """Refuses a choice that later calls would not keep to, since their writes would go astray."""
    if call.slug is not None and slug != call.slug:
        raise Conflict(f"This connection's address fixes it to {call.slug}.", code="scope_locked")
    if call.slug is None and call.connection is None and slug != call.project.slug:
        raise Conflict(
            "With no Mcp-Session-Id a choice cannot be remembered. Connect to /mcp/<slug>.",
            code="scope_locked",
        )


def choose(call: Call, project: Project) -> None:
    if call.slug is None:
        call.remember(project=project, source=Connection.Source.TOOL)
    else:
        call.url_project = project


def _check_switch(call: Call, previous: Project, arguments: UseArguments) -> None:
    slugs = {"currentSlug": previous.slug, "targetSlug": arguments.slug}
    if not arguments.confirm_switch:
        raise Conflict(
            f"The project is {previous.slug}. Ask the user, then repeat with confirmSwitch.",
            code="project_switch_requires_confirm",
            **slugs,
        )
    pinned = Session.objects.active().filter(id=call.pinned_session_id or "")
    # A session in a project that is closed to the caller can no longer be ended.
    if call.actor.can_write(previous) and not previous.is_archived and pinned.exists():
        raise Conflict(
            "End the session with memory.session_end before switching.",
            code="session_active_must_end",
            activeSessionId=call.pinned_session_id,
            **slugs,
        )
