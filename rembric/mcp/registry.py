"""The `@tool` decorator, and the sets of tools that a URL can ask for."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, TypeVar, get_type_hints

from django.utils.functional import cached_property

from memories.errors import Held, Refusal
from memories.lib.text import noting_removals, removal_notice
from rembric.mcp import schemas
from rembric.mcp.arguments import Arguments
from rembric.mcp.calls import Call

Handler = TypeVar("Handler", bound=Callable[[Call, Any], Any])

ALL = "all"
CORE = "core"


class Needs(Enum):
    """What the token must allow in the call's project. It is checked before the tool runs."""

    READ = "read"
    WRITE = "write"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    needs: Needs
    read_only: bool
    idempotent: bool
    destructive: bool
    toolsets: tuple[str, ...]
    handler: Callable[[Call, Any], Any]
    failure: Callable[[Refusal], dict[str, Any]]

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.handler) or "").split())

    @cached_property
    def arguments(self) -> type[Arguments]:
        model: type[Arguments] = get_type_hints(self.handler)["arguments"]
        return model

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        return schemas.input_schema(self.arguments)

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        schema = schemas.output_schema(get_type_hints(self.handler)["return"])
        if self.needs is Needs.WRITE:
            # A project's policy may hold any write, which then answers with its proposals alone.
            schema["properties"]["proposalIds"] = {"type": "array", "items": {"type": "string"}}
            schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["proposalIds"]}]
        return schema

    def run(self, call: Call, values: dict[str, Any]) -> Any:
        arguments = self.arguments.read(values)
        if self.needs is Needs.READ:
            call.actor.require_read(call.project)
        elif self.needs is Needs.WRITE:
            call.actor.require_write(call.project)
        with noting_removals() as removed:
            try:
                result = self.handler(call, arguments)
            except Held as held:
                result = held.as_payload()
        if removed and not self.read_only:
            return {**result, "redacted": removal_notice(removed)}
        return result


TOOLS: dict[str, Tool] = {}


def tool(
    name: str,
    title: str,
    needs: Needs,
    *,
    read_only: bool | None = None,
    idempotent: bool = False,
    destructive: bool = False,
    toolsets: tuple[str, ...] = (ALL,),
    failure: Callable[[Refusal], dict[str, Any]] = Refusal.as_payload,
) -> Callable[[Handler], Handler]:
    """Offers a function to agents.

    Its docstring is the description; its `arguments` and return annotations give the schemas.
    """
    reads = needs is not Needs.WRITE if read_only is None else read_only

    def register(handler: Handler) -> Handler:
        TOOLS[name] = Tool(
            name, title, needs, reads, idempotent or reads, destructive, toolsets, handler, failure
        )
        return handler

    return register


def find_tool(name: str) -> Tool | None:
    """Any tool can be called, listed or not, and `memory_save` stands for `memory.save`."""
    return TOOLS.get(name) or TOOLS.get(name.replace("_", ".", 1))


def toolset_names() -> list[str]:
    return sorted({name for each in TOOLS.values() for name in each.toolsets})


@cache
def listing(toolset: str, underscores: bool) -> list[dict[str, Any]]:
    return [
        _describe(each, with_output=toolset != CORE, underscores=underscores)
        for each in TOOLS.values()
        if toolset in each.toolsets
    ]


def underscored(text: str) -> str:
    """The text with each tool's name as a host that forbids dots knows it."""
    for name in TOOLS:
        text = text.replace(name, name.replace(".", "_"))
    return text


def _describe(each: Tool, *, with_output: bool, underscores: bool) -> dict[str, Any]:
    spell = underscored if underscores else str
    described = {
        "name": spell(each.name),
        "description": spell(each.description),
        "inputSchema": each.input_schema,
        "annotations": {
            "title": each.title,
            "readOnlyHint": each.read_only,
            "destructiveHint": each.destructive,
            "idempotentHint": each.idempotent,
            "openWorldHint": False,
        },
    }
    return described | {"outputSchema": each.output_schema} if with_output else described
