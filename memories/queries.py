"""Reads memories by id, by time and for review."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Case, Q, When
from django.db.models.functions import Coalesce

from memories import clock
from memories.errors import NotFound
from memories.models import Memory, Project
from memories.models.memory import MemoryQuerySet
from memories.transactions import write_unless_busy, writing_to

TIMELINE_WINDOW = timedelta(hours=2)
SEEN_TO_WITHIN = timedelta(days=1)
RECENTLY_REFUTED = timedelta(days=14)


class Timeline(NamedTuple):
    before: list[Memory]
    after: list[Memory]


def get_memories(project: Project, ids: Sequence[str]) -> list[Memory]:
    """Each distinct memory, in the order asked for. One that is elsewhere counts as missing."""
    found = find_memories(project, ids)
    for memory_id in ids:
        if memory_id not in found:
            raise no_such_memory(memory_id)
    return [found[memory_id] for memory_id in dict.fromkeys(ids)]


def find_memories(project: Project, ids: Sequence[str]) -> dict[str, Memory]:
    found = Memory.objects.in_bulk(ids)
    return {key: memory for key, memory in found.items() if memory.project_id == project.id}


def no_such_memory(memory_id: str) -> NotFound:
    return NotFound(f"There is no memory {memory_id} in this project.")


def mark_seen(project: Project, memories: Sequence[Memory]) -> None:
    """Puts off their decay. The objects keep the earlier time."""
    if memories:
        with writing_to(project):
            Memory.objects.filter(id__in=[m.id for m in memories]).update(last_seen_at=clock.now())


def note_found(memories: Iterable[Memory]) -> None:
    """Being found or injected counts as being seen, to the day. It never waits for a writer."""
    now = clock.now()
    if ids := [each.id for each in memories if each.last_seen_at < now - SEEN_TO_WITHIN]:

        def write() -> None:
            with transaction.atomic():
                free = Memory.objects.filter(id__in=ids).select_for_update(skip_locked=True)
                Memory.objects.filter(id__in=free.values("id")).update(last_seen_at=now)

        write_unless_busy(write)


def recently_seen(project: Project, limit: int, *, archived: bool = False) -> list[Memory]:
    statuses = [Memory.Status.ACTIVE, *([Memory.Status.ARCHIVED] if archived else [])]
    # One query for each status, because each then reads only the end of an index.
    latest = Memory.objects.filter(project=project).order_by("-last_seen_at", "-id")
    found = [memory for status in statuses for memory in latest.filter(status=status)[:limit]]
    return sorted(found, key=lambda memory: (memory.last_seen_at, memory.id), reverse=True)[:limit]


def timeline(target: Memory, before: int, after: int) -> Timeline:
    """The target's neighbours, oldest first: in its session or, with none, in time."""
    moment = target.created_at
    if target.session_id is not None:
        nearby = Memory.objects.filter(session=target.session_id, project=target.project_id)
    else:
        window = (moment - TIMELINE_WINDOW, moment + TIMELINE_WINDOW)
        nearby = Memory.objects.filter(project=target.project_id, created_at__range=window)
    earlier = nearby.filter(Q(created_at__lt=moment) | Q(created_at=moment, id__lt=target.id))
    later = nearby.filter(Q(created_at__gt=moment) | Q(created_at=moment, id__gt=target.id))
    return Timeline(
        before=list(earlier.newest_first()[:before])[::-1],
        after=list(later.order_by("created_at", "id")[:after]),
    )


def review_queue(memories: MemoryQuerySet) -> MemoryQuerySet:
    """What needs review: the recently refuted first, then the longest unconfirmed."""
    refuted_first = Case(When(refuted_at__gte=clock.now() - RECENTLY_REFUTED, then=0), default=1)
    baseline = Coalesce("affirmed_at", "created_at")
    return memories.needing_review().order_by(refuted_first, baseline, "id")
