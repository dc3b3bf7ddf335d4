"""The manual's page of tools, from the very schemas that agents are sent."""

from collections.abc import Iterator
from typing import Any

import rembric.mcp.tools  # noqa: F401  Importing them registers them.
from rembric.mcp.registry import ALL, CORE, TOOLS, Needs, Tool

_BOUNDS = (
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " characters"),
    ("minItems", "maxItems", " items"),
)


def blocks() -> Iterator[str]:
    yield "# Tools"
    yield (
        "These are the tools that agents can call, with the descriptions that they see. "
        "[Connecting over MCP](mcp.md) has an example call, and explains addresses, projects, "
        "sessions and errors. A `?` marks what may be left out."
    )
    for tool in TOOLS.values():
        yield f"## `{tool.name}`"
        yield tool.description.replace("## ", r"\#\# ")
        if arguments := list(_arguments(tool.input_schema)):
            yield "\n".join(["| Argument | Value |", "| --- | --- |", *arguments])
        yield f"Returns {_fields(tool.output_schema)}.{_notes(tool)}"


def _arguments(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in schema.get("properties", {}).items():
        optional = "" if name in schema.get("required", ()) else "?"
        yield f"| `{prefix}{name}{optional}` | {_value(value)} |"
        yield from _arguments(value.get("items", {}), f"{name}[].")


def _value(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        parts = [", ".join(f"`{choice}`" for choice in schema["enum"])]
    elif "items" in schema:
        parts = [f"list of {schema['items'].get('type', 'value')}s"]
    else:
        parts = [schema.get("format") or schema.get("type", "any JSON")]
    for low, high, unit in _BOUNDS:
        if high in schema:
            parts.append(f"{schema.get(low, 0):,} to {schema[high]:,}{unit}")
    if "default" in schema:
        parts.append(f"default `{schema['default']}`")
    return "; ".join(parts)


def _fields(schema: dict[str, Any]) -> str:
    required = schema.get("anyOf", [schema])[0].get("required", ())
    names = (name if name in required else f"{name}?" for name in schema.get("properties", ()))
    return ", ".join(f"`{name}`" for name in names)


def _notes(tool: Tool) -> str:
    notes = ["Needs a token that may write."] if tool.needs is Needs.WRITE else []
    if ALL not in tool.toolsets:
        notes.append(f"Listed only with `?tools={tool.toolsets[0]}`.")
    elif CORE in tool.toolsets:
        notes.append("In `?tools=core`.")
    return "".join(f" {note}" for note in notes)
