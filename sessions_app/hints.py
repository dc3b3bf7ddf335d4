"""A few lines about the identifiers in a prompt, or about a file, each once in a session.

What a session has been told is kept in the shared cache, so that no reply waits to write.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db import transaction
from django.db.models import Count, QuerySet
from django.dispatch import receiver

from memories.extraction.entities import Found, extract_entities
from memories.judgments.annotations import conflicts_of
from memories.models import Entity, Memory
from rembric_client.redaction import redact
from rembric_client.text import one_line
from sessions_app.models import Session
from sessions_app.prompts.subjects import subject_of
from sessions_app.recall.matching import mentions
from sessions_app.signals import session_moved

TYPES = (Memory.Type.PROJECT, Memory.Type.FEEDBACK, Memory.Type.PROCEDURAL)
TOLD_FOR_SECONDS = 2 * 86_400

PROMPT_READ = 500
LOOKUPS = 20
ENTITIES_SHOWN = 3
TITLES_SHOWN = 2
PROMPT_HINT_BYTES = 640

MEMORIES_SHOWN = 3
EXCERPT = 300
SHORTEST_EXCERPT = 20
FILE_HINT_BYTES = 1024
FILE_HINTS_PER_SESSION = 10


class FileHint(NamedTuple):
    lines: list[str]
    exhausted: bool = False


def prompt_hints(session: Session, prompt: str) -> list[str]:
    if not subject_of(prompt).is_searched:
        return []
    told: set[str] = cache.get(_key(session, "entities"), set())
    mentioned = [e for e in extract_entities(prompt[:PROMPT_READ]) if _digest(e) not in told]
    mentioned = mentioned[:LOOKUPS]
    links = _links(session).filter(value__in=[entity.value for entity in mentioned])
    known = set(links.values_list("kind", "value").distinct())
    entities = [entity for entity in mentioned if entity in known][:ENTITIES_SHOWN]

    lines = _fit([_entity_line(session, entity) for entity in entities], PROMPT_HINT_BYTES)
    if lines:
        told |= set(map(_digest, entities[: len(lines)]))
        cache.set(_key(session, "entities"), told, TOLD_FOR_SECONDS)
    return lines


def file_hint(session: Session, path: str, siblings: Sequence[str] = ()) -> FileHint:
    """`siblings` are the repository's files of the same name, which show how much of a path
    is enough to mean this one."""
    told: list[list[str]] = cache.get(_key(session, "files"), [])
    if len(told) >= FILE_HINTS_PER_SESSION:
        return FileHint([], exhausted=True)
    path = _normalise(path)
    if not path or re.match(r"/|[A-Za-z]:", path) or ".." in path.split("/"):
        return FileHint([])

    links = (
        _links(session)
        .filter(kind="path", value__in=_spellings(path, siblings))
        .exclude(memory__session=session.id)
        .exclude(memory__in=[memory_id for shown in told for memory_id in shown])
    )
    # A memory that names one file says more about it than one that lists fifty.
    focused_first = (
        Entity.objects.filter(kind="path", memory__in=links.values("memory"))
        .values("memory")
        .annotate(paths=Count("id"))
        .order_by("paths", "-memory__created_at", "-memory_id")
    )
    ids = [row["memory"] for row in focused_first[:MEMORIES_SHOWN]]
    found = Memory.objects.in_bulk(ids)
    memories = [found[memory_id] for memory_id in ids if memory_id in found]

    heading = f"rembric: memories about {one_line(path)}:"
    lines = _fit([heading, *map(_memory_line, memories)], FILE_HINT_BYTES)
    if not (shown := memories[: max(0, len(lines) - 1)]):
        return FileHint([])
    if excerpt := _excerpt(shown[0], path, FILE_HINT_BYTES - _size([*lines, "  "])):
        lines.insert(2, f"  {excerpt}")
    cache.set(_key(session, "files"), [*told, [memory.id for memory in shown]], TOLD_FOR_SECONDS)
    return FileHint(lines)


def forget_file_hints(session: Session) -> None:
    """For a conversation that was compacted or reopened, and no longer holds them."""
    cache.delete(_key(session, "files"))


@receiver(session_moved)
def _forget_when_closed(session: Session, **_: Any) -> None:
    if not session.is_open:
        transaction.on_commit(lambda: cache.delete(_key(session, "entities")))
        transaction.on_commit(lambda: forget_file_hints(session))


def _links(session: Session) -> QuerySet[Entity]:
    branches = ("", session.branch or "")
    return mentions(session.project_id).filter(memory__type__in=TYPES, memory__branch__in=branches)


def _entity_line(session: Session, entity: Found) -> str:
    links = _links(session).filter(kind=entity.kind, value=entity.value).select_related("memory")
    newest = links.order_by("-memory__created_at", "-memory_id")[:TITLES_SHOWN]
    titles = (
        one_line(link.memory.title) + "".join(f" ({mark})" for mark in _marks(link.memory))
        for link in newest
    )
    return f"{entity.value}: {', '.join(titles)}"


def _memory_line(memory: Memory) -> str:
    facts = ", ".join([f"{memory.created_at:%Y-%m-%d}", *_marks(memory)])
    return f"- {one_line(memory.title)} [{memory.id}] ({facts})"


def _marks(memory: Memory) -> list[str]:
    marks = ["needs review"] if memory.needs_review else []
    # Upstream's lines have no room for the many pairs that only look alike.
    judged = [each for each in conflicts_of([memory.id])[memory.id] if each.is_judged]
    marks += [f"conflicts with one of {each.other_date:%Y-%m-%d}" for each in judged[:1]]
    return marks


def _excerpt(memory: Memory, path: str, room: int) -> str:
    # An imported memory may never have been through the redactor.
    text = one_line(redact(memory.content))
    mention = max(0, text.find(path.rpartition("/")[2]))
    for length in range(EXCERPT, SHORTEST_EXCERPT - 1, -SHORTEST_EXCERPT):
        start = max(0, min(mention - length // 3, len(text) - length))
        excerpt = text[start : start + length]
        if start > 0:
            excerpt = "…" + excerpt[1:]
        if start + length < len(text):
            excerpt = excerpt[:-1] + "…"
        if len(excerpt.encode()) <= room:
            return excerpt
    return ""


def _normalise(path: str) -> str:
    return re.sub(r"^(?:\./)+", "", re.sub(r"[\\/]+", "/", path))


def _spellings(path: str, siblings: Sequence[str]) -> list[str]:
    """The path, and each ending of two segments or more that no other file shares."""
    files = {f"/{_normalise(sibling)}" for sibling in siblings}
    segments = path.split("/")
    endings = ("/".join(segments[start:]) for start in range(1, len(segments) - 1))
    unique = (e for e in endings if [f for f in files if f.endswith(f"/{e}")] == [f"/{path}"])
    return [path, *unique]


def _fit(lines: list[str], limit: int) -> list[str]:
    while _size(lines) > limit:
        lines = lines[:-1]
    return lines


def _size(lines: list[str]) -> int:
    return len("\n".join(lines).encode())


def _digest(entity: Found) -> str:
    """No part of a prompt is stored."""
    return hashlib.blake2b(" ".join(entity).encode(), digest_size=8).hexdigest()


def _key(session: Session, subject: str) -> str:
    return f"told:{subject}:{session.id}"
