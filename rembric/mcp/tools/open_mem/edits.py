from typing import Literal

from memories.errors import Forbidden
from memories.lifecycle import archive_memories
from memories.saving import save_memory
from oauth.models import Person
from oauth.people import private_project
from rembric.mcp.arguments import Arguments, Id, Reason, Text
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
    get_current,
    observation,
    open_mem_tool,
    successor,
)
from rembric.mcp.tools.saving import save_drafts


class CreateArguments(Arguments):
    title: Text
    type: Kind
    narrative: Text
    concepts: Concepts = []
    files: Files = []
    importance: Importance = USUAL_IMPORTANCE
    scope: Literal["project", "user"] = "project"


@open_mem_tool("mem-create", "Save an observation", Needs.WRITE)
def create(call: Call, arguments: CreateArguments) -> Envelope:
    """Save a decision, fix or discovery. Scope user follows the person into every project."""
    new = draft(
        arguments.type,
        arguments.title,
        arguments.narrative,
        arguments.concepts,
        arguments.files,
        arguments.importance,
    )
    if arguments.scope == "project":
        [saved] = save_drafts(call, [new], None)
    elif call.actor.reaches_private and call.actor.person_id:
        private = private_project(Person.objects.get(pk=call.actor.person_id))
        saved = save_memory(call.actor, private, new)
    else:
        raise Forbidden(f"{call.actor.name} was not given your private preferences.")
    return envelope(observation=observation(call, saved.memory))


class ReviseArguments(Arguments):
    id: Id
    title: Text | None = None
    narrative: Text | None = None
    type: Kind | None = None
    concepts: Concepts | None = None
    importance: Importance | None = None
    reason: Reason | None = None


@open_mem_tool("mem-revise", "Revise an observation", Needs.WRITE)
def revise(call: Call, arguments: ReviseArguments) -> Envelope:
    """Save a new version of an observation, which supersedes the old one."""
    memory = get_current(call, arguments.id)
    old = observation(call, memory)
    new = draft(
        arguments.type or old["type"],
        arguments.title or old["title"],
        arguments.narrative or old["narrative"],
        old["concepts"] if arguments.concepts is None else arguments.concepts,
        old["filesModified"],
        arguments.importance or old["importance"],
    )
    new = successor(memory, new, arguments.type or old["type"])
    if memory.project_id == call.project.id:
        [saved] = save_drafts(call, [new], None)
    else:
        saved = save_memory(call.actor, memory.project, new)
    revised = observation(call, saved.memory)
    return envelope(previousId=memory.id, newId=saved.memory.id, observation=revised)


class RemoveArguments(Arguments):
    id: Id
    reason: Reason | None = None


@open_mem_tool("mem-remove", "Remove an observation", Needs.WRITE, destructive=True)
def remove(call: Call, arguments: RemoveArguments) -> Envelope:
    """Archive an observation that no longer holds. A person can restore it."""
    memory = get_current(call, arguments.id)
    archive_memories(call.actor, memory.project, [memory.id], arguments.reason)
    return envelope(id=memory.id, tombstoned=True)


class MaintenanceArguments(Arguments):
    action: Literal[
        "folderContextDryRun", "folderContextClean", "folderContextRebuild", "folderContextPurge"
    ]


@open_mem_tool(
    "mem-maintenance", "Maintain AGENTS.md", Needs.NOTHING, read_only=False, destructive=True
)
def maintain(call: Call, arguments: MaintenanceArguments) -> Envelope:
    """Rebuild or remove the managed section of AGENTS.md. Hand-written text always stays. Works
    only through `rembric mcp`, since the file is on the agent's machine.
    """
    raise Forbidden(
        "AGENTS.md is on your machine, which the server cannot touch. Connect through "
        "`rembric mcp --tools open-mem`, or run `rembric agents-md`."
    )
