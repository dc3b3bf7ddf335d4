"""Edits JSON in place. Comments, trailing commas, order and layout all stay as they were."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Union

Path = Sequence[Union[str, int]]

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\w.+-]+')


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    name: str = ""
    lead: int = 0  # Where its name starts, in an object.
    comma: int | None = None
    children: list[_Node] = field(default_factory=list)


def get(text: str, path: Path = ()) -> Any:
    """The value at the path, or None. A `ValueError` names the line at which the text is broken."""
    nodes = _walk(text, path)
    return nodes[-1].value if len(nodes) > len(path) else None


def put(text: str, path: Path, value: Any) -> str:
    """Sets a value, and makes what is missing above it. An index past the end appends."""
    nodes = _walk(text, path)
    node, missing = nodes[-1], path[len(nodes) - 1 :]
    if not missing:
        if node.value == value:
            return text
        return (
            text[: node.start]
            + _render(text, value, _indent_at(text, node.lead))
            + text[node.end :]
        )
    if node.value is None:
        return put(text, path[: len(nodes) - 1], _nest(missing, value))
    if not isinstance(node.value, list if isinstance(missing[0], int) else dict):
        place = ".".join(map(str, path[: len(nodes) - 1])) or "the top level"
        raise ValueError(
            f"{place} is not {'a list' if isinstance(missing[0], int) else 'an object'}"
        )
    label = f"{json.dumps(missing[0])}: " if isinstance(missing[0], str) else ""
    return _append(text, node, label, _nest(missing[1:], value))


def delete(text: str, path: Path) -> str:
    """Removes a value, and each container that this leaves with nothing in it."""
    nodes = _walk(text, path)
    if len(nodes) <= len(path):
        return text
    parent, node = nodes[-2:]
    before, after = text[: node.lead].rstrip(), text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(parent.children) > 1 and (comma := parent.children[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    gap = text[len(text[: node.lead].rstrip()) : node.lead]
    # The gap may be the line break that ends a comment.
    since = max((c.end for c in parent.children if c.end <= node.lead), default=parent.start)
    follows_comment = "//" in text[since : node.lead]
    keeps_gap = follows_comment and after[:1] not in ("\r", "\n")
    text = before + (gap if keeps_gap else "") + after
    parent = _walk(text, path[:-1])[-1]
    if text[parent.start + 1 : parent.end - 1].strip():
        return text
    if len(path) > 1:
        return delete(text, path[:-1])
    return text[: parent.start + 1] + text[parent.end - 1 :]


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"


def _append(text: str, container: _Node, label: str, value: Any) -> str:
    newline, closer = newline_of(text), container.end - 1
    outer = _indent_at(text, container.lead)
    last = container.children[-1] if container.children else None
    on_its_own_line = last and newline in text[container.start : last.lead]
    indent = _indent_at(text, last.lead) if last and on_its_own_line else outer + _unit(text)
    position = len(text[:closer].rstrip())
    item = newline + indent + label + _render(text, value, indent)
    if last and last.comma is not None:
        item += ","
    tail = text[position:] if last or position < closer else newline + outer + text[closer:]
    if last and last.comma is None:
        return f"{text[: last.end]},{text[last.end : position]}{item}{tail}"
    return text[:position] + item + tail


def _nest(path: Path, value: Any) -> Any:
    for step in reversed(path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _render(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_unit(text)).replace("\n", newline_of(text) + indent)


def _unit(text: str) -> str:
    found = re.search(r'[\r\n]([ \t]+)"', text)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _walk(text: str, path: Path) -> list[_Node]:
    """The top node, and those along the path as far as they exist."""
    try:
        nodes = [_parse(text, _skip(text, 0))]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (end := _skip(text, nodes[0].end)) < len(text):
        raise _broken(text, end)
    for step in path:
        node = nodes[-1]
        if isinstance(step, int):
            found = node.children[step : step + 1] if isinstance(node.value, list) else []
        else:
            found = [child for child in node.children if child.name == step]
        if not found:
            break
        nodes.append(found[-1])
    return nodes


def _parse(text: str, start: int) -> _Node:
    node = _Node(start, lead=start)
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closer:
        scalar = _SCALAR.match(text, start)
        try:
            node.value = json.loads(scalar[0] if scalar else "")
        except ValueError:
            raise _broken(text, start) from None
        node.end = start + len(scalar[0] if scalar else "")
        return node
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if node.children and node.children[-1].comma is None:
            raise _broken(text, position)
        child = _parse_member(text, position) if closer == "}" else _parse(text, position)
        node.children.append(child)
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
    node.end = position + 1
    if closer == "}":
        node.value = {child.name: child.value for child in node.children}
    else:
        node.value = [child.value for child in node.children]
    return node


def _parse_member(text: str, start: int) -> _Node:
    name = _parse(text, start)
    colon = _skip(text, name.end)
    if not isinstance(name.value, str) or not text.startswith(":", colon):
        raise _broken(text, colon)
    child = _parse(text, _skip(text, colon + 1))
    child.name, child.lead = name.value, start
    return child


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _broken(text: str, position: int) -> ValueError:
    line = text.count(newline_of(text), 0, position) + 1
    return ValueError(f"line {line} is not valid JSON")
