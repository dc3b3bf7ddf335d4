from typing import Annotated, Literal, NotRequired, cast

from pydantic import Field

from memories import limits
from memories.errors import InvalidInput
from memories.models import Project
from memories.queries import find_memories, note_found
from memories.search.query import Page, Query, search_memories
from rembric.mcp.arguments import (
    Arguments,
    MemoryType,
    Offset,
    QueryText,
    RelationsLimit,
    Text,
    TopicKey,
)
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric.mcp.rows import (
    SNIPPET,
    Marks,
    Row,
    SearchVerdict,
    full_rows,
    plain_row,
    search_verdict,
)
from rembric.mcp.tools.history import Lead, history_leads
from rembric_client.text import snippet

ANNOTATIONS_PER_PAGE = 4_000
FEW = 3
SURE = 0.5  # A relevance. With fewer hits, or none so sure, history is searched too.
BRIEF_FIELDS = ["content", "status", "createdAt", "occurredAt", *Marks.__annotations__]
EXPANDED = 5
EXPANDED_KINDS = ("supersedes", "superseded_by", "conflicts_with")
ALWAYS_KEPT = {"id", "type", "title", "projectSlug"}
KEPT_WITH = {"relations": "relationsTotal", "entities": "entitiesTotal", "reviewState": "refuted"}


class SearchArguments(Arguments):
    query: QueryText | None = None
    entity: Text | None = None
    type: MemoryType | None = None
    tag: str | None = None
    topic_key: TopicKey | None = None
    status: Literal["active", "superseded", "archived"] | None = None
    limit: Annotated[int, Field(ge=1, le=limits.SEARCH_PAGE)] | None = None
    offset: Offset = 0
    snippet: Annotated[int, Field(ge=1)] | None = None
    brief: bool = False
    fields: Annotated[list[str], Field(fail_fast=True)] = []
    relations_limit: RelationsLimit = 10
    include_relations: bool = False
    across_projects: bool = False


class FoundRow(Row, total=False):
    score: float
    projectSlug: str


class ExpandedRow(Row):
    expandedFrom: str
    relationKind: str


class SearchResult(SearchVerdict):
    count: int
    memories: list[FoundRow]
    nextOffset: NotRequired[int]
    historyLeads: NotRequired[list[Lead]]
    expanded: NotRequired[list[ExpandedRow]]
    searchedProjects: NotRequired[list[str]]
    widened: NotRequired[bool]
    viaEntity: NotRequired[bool]
    entityIndexDraining: NotRequired[bool]


@tool("memory.search", "Search memories", Needs.READ, toolsets=(ALL, CORE))
def search(call: Call, arguments: SearchArguments) -> SearchResult:
    """Search memories by meaning and keywords. entity finds an exact path, ticket or error code;
    with neither, lists the newest. brief saves tokens. across_projects: only when asked.
    """
    query = Query(
        text=arguments.query,
        entity=arguments.entity,
        type=arguments.type,
        tag=arguments.tag,
        topic_key=(arguments.topic_key or "").strip() or None,
        status=arguments.status,
        limit=arguments.limit,
        offset=arguments.offset,
    )
    if query.page_size * arguments.relations_limit > ANNOTATIONS_PER_PAGE:
        raise InvalidInput(f"limit × relations_limit must not exceed {ANNOTATIONS_PER_PAGE:,}.")
    projects = _all_projects(call) if arguments.across_projects else [call.project]
    slugs = {project.id: project.slug for project in projects}
    page = search_memories(call.actor, projects, query)

    rows = full_rows([hit.memory for hit in page.hits], arguments.relations_limit)
    found = cast(list[FoundRow], rows)
    for row, hit in zip(found, page.hits, strict=True):
        if hit.score is not None:
            row["score"] = round(hit.score, 4)
        if len(projects) > 1:
            row["projectSlug"] = slugs[hit.memory.project_id]
        if arguments.brief:
            row["content"] = hit.excerpt(arguments.snippet or SNIPPET)
        elif arguments.snippet:
            row["content"] = snippet(row["content"], arguments.snippet)

    fields = arguments.fields or (BRIEF_FIELDS if arguments.brief else [])
    shown = {"count": len(found), "memories": _narrowed(found, fields)}
    result = cast(SearchResult, {**shown, **search_verdict(page)})
    if page.has_more:
        result["nextOffset"] = query.window.stop
    if query.text and not query.entity:
        note_found([hit.memory for hit in page.hits])
        if _found_little(query, page) and (leads := history_leads(call, query.text)):
            result["historyLeads"] = leads
    if arguments.include_relations:
        result["expanded"] = _expanded(call.project, rows, arguments.snippet)
    if arguments.across_projects:
        result["searchedProjects"] = list(slugs.values())
    if len(projects) > 1:
        result["widened"] = True
    if page.via_entity:
        result["viaEntity"] = True
    if page.entity_index_draining:
        result["entityIndexDraining"] = True
    return result


def _found_little(query: Query, page: Page) -> bool:
    is_filtered = query.type or query.tag or query.topic_key or query.status or query.offset
    is_short = len(page.hits) < min(query.page_size, FEW)
    is_doubtful = all((hit.relevance or 0) < SURE for hit in page.hits)
    return not is_filtered and (is_short or is_doubtful)


def _all_projects(call: Call) -> list[Project]:
    others = call.actor.projects().live().shared().exclude(id=call.project.id)
    return [call.project, *others]


def _narrowed(rows: list[FoundRow], fields: list[str]) -> list[FoundRow]:
    if not fields:
        return rows
    kept = ALWAYS_KEPT | {*fields} | {KEPT_WITH[name] for name in fields if name in KEPT_WITH}
    return [cast(FoundRow, {k: v for k, v in row.items() if k in kept}) for row in rows]


def _expanded(home: Project, rows: list[Row], length: int | None) -> list[ExpandedRow]:
    on_page = {row["id"] for row in rows}
    links: dict[str, tuple[str, str]] = {}
    for row in rows:
        for each in row["relations"] if row["projectId"] == home.id else ():
            if each["kind"] in EXPANDED_KINDS and each["targetId"] not in on_page:
                links.setdefault(each["targetId"], (row["id"], each["kind"]))
    wanted = list(links)[:EXPANDED]
    memories = find_memories(home, wanted)
    return [
        {
            **plain_row(memory),
            "content": snippet(memory.content, length) if length else memory.content,
            "expandedFrom": links[key][0],
            "relationKind": links[key][1],
        }
        for key in wanted
        if (memory := memories.get(key))
    ]
