"""Rules that hold only for some files, on one branch, or for hosts that lack their file."""

from collections.abc import Sequence

from django.db.models import Q

from memories import limits
from memories.extraction.entities import extract_entities
from memories.lib.sql import select_objects
from memories.models import Memory
from memories.models.memory import loader_names
from sessions_app.recall.request import Asking

# SQLite uses a partial index only for its condition as it is written there, with no parameter.
_NARROW = (
    "project_id = %s AND status = 'active' AND NOT (paths = '[]') "
    "ORDER BY created_at DESC, id DESC LIMIT %s"
)


def standing(asking: Asking) -> Q:
    """The memories that hold whatever the conversation is about, and that its host lacks."""
    request = asking.request
    found = Q(paths=[], branch__in=("", request.branch))
    for name in loader_names(request.agent, request.machine):
        found &= ~Q(loaded_by__icontains=f'"{name}"')
    return found


def for_files(asking: Asking, files: Sequence[str]) -> list[Memory]:
    """Those with a pattern that fits one of the files, oldest first."""
    if not files:
        return []
    narrow = [
        memory
        for project in asking.projects
        for memory in select_objects(Memory, _NARROW, [project.id, limits.RECALL_PATH_RULES])[::-1]
    ]
    return [m for m in narrow if m.refuted_at is None and asking.admits(m) and m.is_about(files)]


def for_files_named(asking: Asking, text: str) -> list[Memory]:
    named = [found.value for found in extract_entities(text) if found.kind == "path"]
    return for_files(asking, named[: limits.RECALL_FILES])
