"""The week at a glance: what was decided and learned, what helped, and what went stale."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, prefetch_related_objects

from memories import clock
from memories.models import Memory, Project
from memories.models.memory import RULE_TYPES
from sessions_app.models import Outcome

WEEK = timedelta(days=7)
SHOWN = 4


class Part(NamedTuple):
    heading: str
    if_empty: str
    rows: list[tuple[Memory, str]]  # Each with a remark.


def digest_of(projects: Sequence[Project]) -> list[Part]:
    since = clock.now() - WEEK
    active = Memory.objects.active().filter(project__in=projects)
    new = active.filter(created_at__gte=since, refuted_at=None).newest_first()
    decided = new.filter(type__in=(Memory.Type.PROJECT, *RULE_TYPES))[:SHOWN]
    learned = new.filter(type__in=(Memory.Type.PROCEDURAL, Memory.Type.REFERENCE))[:SHOWN]
    stale = active.needing_review().filter(review_after__gte=since).order_by("-review_after")
    successes = Outcome.objects.filter(
        project__in=projects, created_at__gte=since, result=Outcome.Result.SUCCESS
    )
    times = dict(
        successes.values_list("memory").annotate(n=Count("id")).order_by("-n", "memory")[:SHOWN]
    )
    helped = sorted(Memory.objects.filter(id__in=times), key=lambda memory: -times[memory.id])
    parts = [
        Part("Decided", "No new decision, fact or rule.", [(each, "") for each in decided]),
        Part("Learned", "No new lesson.", [(each, "") for each in learned]),
        Part(
            "Helped",
            "No recall is known to have helped.",
            [(m, _times(times[m.id])) for m in helped],
        ),
        Part("Went stale", "Nothing went stale.", [(m, _cause(m)) for m in stale[:SHOWN]]),
    ]
    prefetch_related_objects([row for part in parts for row, _ in part.rows], "project", "author")
    return parts


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _cause(memory: Memory) -> str:
    if memory.refuted_at:
        return "refuted"
    if memory.stale_at:
        return "a file that it cites is gone"
    return "never used" if memory.shelved_at else "due for review"
