from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from memories import limits
from memories.clock import iso
from memories.models import Prompt
from memories.prompts import save_prompt
from memories.search.prompts import search_prompts
from rembric.mcp.arguments import Arguments, Id, Offset, QueryText, SessionId, Tags, Title
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs, tool


class SavePromptArguments(Arguments):
    title: Title
    content: Annotated[str, Field(min_length=1, max_length=limits.PROMPT_CONTENT)]
    tags: Tags | None = None
    replaces: Id | None = None
    session_id: SessionId = None


class SavePromptResult(TypedDict):
    ok: bool
    id: str
    createdAt: str
    replaces: NotRequired[list[str]]


@tool("memory.save_prompt", "Save a prompt", Needs.WRITE)
def save(call: Call, arguments: SavePromptArguments) -> SavePromptResult:
    """Keep a reusable prompt in the project's library. replaces: the id of its old version."""
    session = call.session(arguments.session_id)
    prompt = save_prompt(
        call.actor,
        call.project,
        title=arguments.title,
        content=arguments.content,
        tags=arguments.tags,
        replaces=arguments.replaces,
        session_id=session.id if session else None,
    )
    result: SavePromptResult = {"ok": True, "id": prompt.id, "createdAt": iso(prompt.created_at)}
    if prompt.replaces_id:
        result["replaces"] = [prompt.replaces_id]
    return result


class SearchPromptsArguments(Arguments):
    query: QueryText | None = None
    session_id: SessionId = None
    agent: str | None = None
    include_deleted: Annotated[bool, Field(alias="includeDeleted")] = False
    limit: Annotated[int, Field(ge=1, le=limits.PROMPTS_PAGE)] = 25
    offset: Offset = 0


class PromptRow(TypedDict):
    id: str
    content: str
    title: str
    tags: list[str] | None
    sessionId: str | None
    projectId: str
    agent: str | None
    replaces: list[str] | None
    deletedAt: str | None
    createdAt: str


class SearchPromptsResult(TypedDict):
    scope: str
    total: int
    prompts: list[PromptRow]


@tool("memory.search_prompts", "Search prompts", Needs.READ)
def search(call: Call, arguments: SearchPromptsArguments) -> SearchPromptsResult:
    """Search the prompt library by keywords, or list the newest."""
    prompts = Prompt.objects.filter(project=call.project)
    if not arguments.include_deleted:
        prompts = prompts.live()
    if arguments.session_id:
        prompts = prompts.filter(session=arguments.session_id)
    if arguments.agent:
        prompts = prompts.filter(actor_name=arguments.agent)
    found, total = search_prompts(prompts, arguments.query, arguments.limit, arguments.offset)
    return {
        "scope": f"project:{call.project.id}",
        "total": total,
        "prompts": [_row(prompt) for prompt in found],
    }


def _row(prompt: Prompt) -> PromptRow:
    return {
        "id": prompt.id,
        "content": prompt.content,
        "title": prompt.title,
        "tags": prompt.tags,
        "sessionId": prompt.session_id,
        "projectId": prompt.project_id,
        "agent": prompt.actor_name or None,
        "replaces": [prompt.replaces_id] if prompt.replaces_id else None,
        "deletedAt": iso(prompt.deleted_at),
        "createdAt": iso(prompt.created_at),
    }
