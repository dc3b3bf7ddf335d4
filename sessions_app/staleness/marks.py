"""What is kept on a memory about its files, so that recall needs no query to word it."""

from collections.abc import Iterable, Iterator
from typing import Any

from memories import limits
from memories.models import Memory
from rembric_client.text import snippet
from sessions_app.models import Citation

State = Citation.State

_NAMED = 2
_PATH_LENGTH = 120


def place_of(checkout: str, branch: str) -> str:
    return f"{checkout[: limits.CHECKOUT]}:{branch}"


def marks_of(citations: Iterable[Citation]) -> list[dict[str, Any]]:
    marks = []
    for citation in sorted(citations, key=lambda each: each.cited):
        mark = {"path": citation.cited, "state": str(citation.state)}
        moved = (
            {} if f"/{citation.path}".endswith(f"/{citation.cited}") else {"movedTo": citation.path}
        )
        if moved or citation.elsewhere or citation.state != State.SAME:
            marks.append({**mark, **moved, "elsewhere": citation.elsewhere})
    return marks


def cautions(memory: Memory, place: str = "") -> Iterator[str]:
    """As they hold in one checkout and branch or, without a place, for the project."""
    states = [(mark, mark["elsewhere"].get(place, mark["state"])) for mark in memory.file_marks]
    if gone := [mark["path"] for mark, state in states if state == State.GONE]:
        yield f"stale: {_names(gone)} {'is' if len(gone) == 1 else 'are'} gone"
    elif changed := [mark["path"] for mark, state in states if state == State.CHANGED]:
        yield f"{_names(changed)} changed since"
    moved = [mark for mark, state in states if "movedTo" in mark and state != State.GONE]
    for mark in moved[:_NAMED]:
        yield f"{_names([mark['path']])} is now {_names([mark['movedTo']])}"


def _names(paths: list[str]) -> str:
    named = ", ".join(snippet(path, _PATH_LENGTH) for path in paths[:_NAMED])
    return f"{named} and {len(paths) - _NAMED} more" if len(paths) > _NAMED else named
