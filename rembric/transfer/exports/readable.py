"""Memories alone, for people and spreadsheets."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from memories import clock
from memories.models import Memory, Project
from rembric.transfer import cells, kinds
from rembric.transfer.exports.scope import Scope
from rembric_client.text import one_line


def markdown(scope: Scope) -> Iterator[str]:
    """The active memories. Each text is fenced, so that none can pass for a heading or markup."""
    for project in scope.projects:
        name = kinds.name_of(project)
        yield f"# {_escaped(name)}\n"
        for memory in _memories(project, status=Memory.Status.ACTIVE):
            facts = _facts(name, memory)
            content = facts.pop("content")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
            comment = json.dumps({"version": kinds.VERSION, **facts}).replace(">", "\\u003e")
            shown = " · ".join([memory.type, f"{memory.created_at:%Y-%m-%d}", *memory.tags])
            yield (
                f"\n## {_escaped(memory.title)}\n\n<!-- rembric {comment} -->\n\n{shown}\n\n"
                f"{fence}text\n{content}\n{fence}\n"
            )
        yield "\n"


def spreadsheet(scope: Scope) -> Iterator[str]:
    yield "\ufeff" + _row(cells.COLUMNS)  # Without the mark, Excel does not read UTF-8.
    for project in scope.projects:
        name = kinds.name_of(project)
        for memory in _memories(project):
            facts = _facts(name, memory)
            yield _row(cells.defuse(facts[column]) for column in cells.COLUMNS)


def _memories(project: Project, **wanted: str) -> Iterator[Memory]:
    return project.memories.filter(**wanted).order_by("created_at", "id").iterator(200)


def _facts(project: str, memory: Memory) -> dict[str, str]:
    return {
        "id": memory.id,
        "project": project,
        "type": memory.type,
        "title": memory.title,
        "content": memory.content,
        "tags": " ".join(memory.tags),
        "topic_key": memory.topic_key or "",
        "status": memory.status,
        "created_at": clock.iso(memory.created_at),
        "occurred_at": clock.iso(memory.occurred_at) or "",
        "paths": ", ".join(memory.paths),
        "branch": memory.branch,
        "loaded_by": " ".join(memory.loaded_by),
    }


def _row(values: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(values)
    return line.getvalue()


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#&~|!$])", r"\\\1", one_line(text))
