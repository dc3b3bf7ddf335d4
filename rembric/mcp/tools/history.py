from typing import Annotated, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from memories import clock, limits
from memories.errors import NotFound
from memories.lib.json_bodies import compact_json
from memories.search.periods import period_named
from rembric.mcp import paging
from rembric.mcp.arguments import Arguments, Ids, Offset, QueryText
from rembric.mcp.calls import Call
from rembric.mcp.registry import ALL, CORE, Needs, tool
from rembric.mcp.rows import SNIPPET
from rembric_client.text import one_line, snippet
from sessions_app.history import excerpts, queries
from sessions_app.history.search import PAGE, Found, HistoryQuery, search_history
from sessions_app.models import HistoryEntry, Passage
from sessions_app.prompts.authorship import Origin

BYTES_PER_RESULT = 857
LEADS = 3
WHOLE_CHARACTERS = 40_000  # In one reply of `memory.get_history`. Hosts refuse much more.
NEIGHBOUR = 300


class SearchHistoryArguments(Arguments):
    query: QueryText = ""
    start: Annotated[str | None, Field(alias="from")] = None
    end: Annotated[str | None, Field(alias="to")] = None
    file: str = ""
    branch: str = ""
    kind: Literal["exchange", "summary", "checkpoint", "handoff", "commit"] | None = None
    limit: Annotated[int, Field(ge=1, le=limits.HISTORY_PAGE)] = PAGE
    offset: Offset = 0


class Heading(TypedDict):
    id: str
    kind: str
    at: str
    by: str
    branch: NotRequired[str]
    promptBy: NotRequired[str]


class Result(Heading, total=False):
    prompt: str
    error: str
    reply: str
    text: str
    seeLater: str


class SearchHistoryResult(TypedDict):
    results: list[Result]
    nextOffset: int | None


@tool("memory.search_history", "Search history", Needs.READ, toolsets=(ALL, CORE))
def search(call: Call, arguments: SearchHistoryArguments) -> SearchHistoryResult:
    """Search earlier sessions and commits: why, how, what was tried. Dates can be words. seeLater
    may amend a result.
    """
    now = clock.now()
    query = HistoryQuery(
        text=arguments.query,
        start=period_named("from", arguments.start, now).start if arguments.start else None,
        end=period_named("to", arguments.end, now).end if arguments.end else None,
        file=arguments.file,
        branch=arguments.branch,
        kind=arguments.kind or "",
        limit=arguments.limit,
        offset=arguments.offset,
    )
    page = search_history(call.actor, call.project, query)
    results = [_result(each) for each in page.found]
    reply: SearchHistoryResult = {"results": results, "nextOffset": page.next_offset}
    size = BYTES_PER_RESULT * max(arguments.limit, PAGE) - len(compact_json(reply).encode())
    for result, quotes in zip(results, excerpts.quotes_within(page.found, size), strict=True):
        result.update(cast(Result, quotes))
    return reply


class Lead(TypedDict):
    id: str
    kind: str
    at: str
    by: str
    excerpt: str
    readWith: str


def history_leads(call: Call, text: str) -> list[Lead]:
    """For agents whose instructions name only `memory.search`."""
    page = search_history(call.actor, call.project, HistoryQuery(text, limit=LEADS))
    return [
        {
            "id": each.entry.id,
            "kind": each.entry.kind,
            "at": _when(each.entry),
            "by": each.entry.author,
            "excerpt": excerpts.line_of(each, SNIPPET),
            "readWith": "memory.get_history",
        }
        for each in page.found
    ]


def _when(entry: HistoryEntry) -> str:
    return f"{entry.occurred_at:%Y-%m-%dT%H:%MZ}"


def _result(found: Found) -> Result:
    result = cast(Result, _heading(found.entry))
    if found.later:
        result["seeLater"] = found.later
    return result


def _heading(entry: HistoryEntry) -> Heading:
    at = _when(entry)
    heading: Heading = {"id": entry.id, "kind": entry.kind, "at": at, "by": entry.author}
    if entry.branch:
        heading["branch"] = entry.branch
    if entry.origin not in ("", Origin.PERSON, Origin.COMMAND):
        heading["promptBy"] = entry.origin
    return heading


class GetHistoryArguments(Arguments):
    ids: Annotated[Ids, Field(max_length=limits.BATCH)]
    offset: Offset = 0


class Part(TypedDict):
    role: str
    text: str


class Neighbour(TypedDict):
    id: str
    parts: list[Part]


class Whole(Heading):
    parts: list[Part]
    agent: NotRequired[str]
    files: NotRequired[list[str]]
    sessionId: NotRequired[str]
    sha: NotRequired[str]
    before: NotRequired[Neighbour]
    after: NotRequired[Neighbour]


class GetHistoryResult(TypedDict):
    entries: list[Whole]
    errors: list[paging.ItemError]
    nextOffset: int | None


@tool("memory.get_history", "Read history", Needs.READ, toolsets=(ALL, CORE))
def get(call: Call, arguments: GetHistoryArguments) -> GetHistoryResult:
    """Read history results or leads whole."""
    ids = list(dict.fromkeys(arguments.ids))
    found = queries.find_entries(call.actor, call.project, ids)
    message = "There is no such entry in this project's history. It may have expired."
    errors: list[paging.ItemError] = [
        {"id": id, "code": NotFound.code, "message": message} for id in ids if id not in found
    ]
    result: GetHistoryResult = {"entries": [], "errors": errors, "nextOffset": None}
    if not found:
        raise paging.batch_failure([NotFound.code], result)
    # The offset counts the characters of all these entries, so that any length can be read.
    start, end, reached = arguments.offset, arguments.offset + WHOLE_CHARACTERS, 0
    for entry in (found[id] for id in ids if id in found):
        parts: list[Part] = []
        began = reached
        for role, text in queries.parts_of(entry):
            if piece := text[max(0, start - reached) : max(0, end - reached)]:
                parts.append({"role": role, "text": piece})
            reached += len(text)
        if parts or start <= began == reached < end:
            result["entries"].append(_whole(call, entry, parts))
        if reached > end:
            result["nextOffset"] = end
            break
    return result


def _whole(call: Call, entry: HistoryEntry, parts: list[Part]) -> Whole:
    whole = cast(Whole, {**_heading(entry), "parts": parts})
    if entry.agent:
        whole["agent"] = entry.agent
    if entry.files:
        whole["files"] = entry.files
    if entry.session_id:
        whole["sessionId"] = entry.session_id
    if entry.commit:
        whole["sha"] = entry.commit.sha
    before, after = queries.neighbours_of(call.actor, entry)
    if before:
        whole["before"] = _neighbour(before)
    if after:
        whole["after"] = _neighbour(after)
    return whole


def _neighbour(entry: HistoryEntry) -> Neighbour:
    spoken = [part for part in queries.parts_of(entry) if part.role != Passage.Role.ERROR][:2]
    return {
        "id": entry.id,
        "parts": [{"role": r, "text": snippet(one_line(text), NEIGHBOUR)} for r, text in spoken],
    }
