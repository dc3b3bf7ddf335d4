from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from memories import clock, limits
from memories.errors import InvalidInput
from memories.lib.json_bodies import parse_json
from memories.models import Memory
from memories.queries import find_memories
from memories.saving import Draft
from rembric.mcp.arguments import Arguments, DayOrMoment, Text
from rembric.mcp.calls import Call
from rembric.mcp.registry import Needs
from rembric.mcp.tools.open_mem.observations import (
    USUAL_IMPORTANCE,
    Concepts,
    Envelope,
    Files,
    Importance,
    Kind,
    draft,
    envelope,
    observation,
    open_mem_tool,
    successor,
)
from rembric.mcp.tools.saving import save_drafts


class ExportArguments(Arguments):
    type: Kind | None = None
    limit: Annotated[int, Field(ge=1)] | None = None
    scope: Literal["project"] = "project"
    format: Literal["json"] = "json"


@open_mem_tool("mem-export", "Export observations", Needs.READ)
def export(call: Call, arguments: ExportArguments) -> Envelope:
    """Export the project's current observations, oldest first, in open-mem's format."""
    limit = min(arguments.limit or limits.OPEN_MEM_BATCH, limits.OPEN_MEM_BATCH)
    memories = Memory.objects.active().filter(project=call.project).order_by("created_at", "id")
    everything = (observation(call, memory) for memory in memories.iterator())
    wanted = (each for each in everything if arguments.type in (None, each["type"]))
    found = list(islice(wanted, limit + 1))
    payload = {
        "version": 1,
        "exportedAt": clock.iso(clock.now()),
        "project": call.project.slug,
        "observations": found[:limit],
        "summaries": [],
    }
    result = envelope(payload=payload, format="json")
    if len(found) > limit:
        result["meta"] = {"truncated": True, "message": "`rembric export` writes them all."}
    return result


class Exported(Arguments):
    model_config = ConfigDict(extra="ignore")

    id: str = ""
    type: Kind
    title: Text
    subtitle: str = ""
    narrative: str = ""
    facts: list[str] = []
    concepts: Concepts = []
    filesModified: Files = []
    importance: Importance = USUAL_IMPORTANCE
    createdAt: DayOrMoment | None = None
    supersededBy: str = ""
    deletedAt: str = ""

    def as_draft(self) -> Draft:
        facts = "\n".join(f"- {fact}" for fact in self.facts)
        text = "\n\n".join(filter(None, (self.subtitle, self.narrative, facts))) or self.title
        new = draft(self.type, self.title, text, self.concepts, self.filesModified, self.importance)
        return replace(new, occurred_at=self.createdAt)


class ImportArguments(Arguments):
    payload: Text
    mode: Literal["skip", "merge", "replace"] = "skip"


@open_mem_tool("mem-import", "Import observations", Needs.WRITE)
def import_(call: Call, arguments: ImportArguments) -> Envelope:
    """Import an open-mem export, given as JSON text. What is here already is skipped, unless mode
    is replace.
    """
    export = _export_in(arguments.payload)
    rows = [_row(number, given) for number, given in enumerate(export["observations"])]
    known = find_memories(call.project, [row.id for row in rows])
    drafts = []
    for row in rows:
        if row.supersededBy or row.deletedAt:
            continue
        if (old := known.get(row.id)) is None:
            drafts.append(row.as_draft())
        elif arguments.mode == "replace" and old.is_active:
            drafts.append(successor(old, row.as_draft(), row.type))
    imported = sum(not saved.duplicate for saved in save_drafts(call, drafts, None))
    result = envelope(imported=imported, skipped=len(rows) - imported, mode=arguments.mode)
    if export.get("summaries"):
        result["meta"] = {"message": "Summaries were left out. `rembric import` takes them too."}
    return result


def _export_in(text: str) -> dict[str, Any]:
    found = parse_json(text.lstrip("\ufeff"))
    for wrapper in ("data", "payload"):  # A saved result of mem-export.
        found = found.get(wrapper, found) if isinstance(found, dict) else None
    if not isinstance(found, dict) or not isinstance(found.get("observations"), list):
        raise InvalidInput("payload: has no list of observations.")
    if found.get("version", 1) != 1:
        raise InvalidInput("payload: only version 1 of the format is known.")
    if (count := len(found["observations"])) > limits.OPEN_MEM_BATCH:
        raise InvalidInput(
            f"payload: has {count:,} observations; the limit is {limits.OPEN_MEM_BATCH}. "
            "`rembric import` takes any number."
        )
    return found


def _row(number: int, given: Any) -> Exported:
    try:
        row = Exported.read(given)
        row.as_draft().cleaned()
    except InvalidInput as error:
        raise InvalidInput(f"payload: observations[{number}]: {error.message}") from None
    return row
