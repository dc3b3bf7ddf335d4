"""What waits for a person. To add a kind, add a `Source` and its template.

The template gets `row`, and its buttons post to the subject's own `@action`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from memories.access import Actor, ActorKind
from memories.models import Memory, Project, Proposal, Relation
from rembric.dashboard.lists import Tally, tally


class Source(NamedTuple):
    """`rows` gives what waits in these projects, the most pressing first, read from an index."""

    name: str
    label: str
    template: str
    rows: Callable[[Sequence[Project]], QuerySet[Any]]
    related: Sequence[str] = ("project",)
    title: Callable[[Any], str] = str


def _proposals(projects: Sequence[Project]) -> QuerySet[Proposal]:
    return Proposal.objects.pending().filter(project__in=projects).order_by("created_at")


def _conflicts(projects: Sequence[Project]) -> QuerySet[Relation]:
    """An agent has found that two active memories contradict each other."""
    active = Memory.Status.ACTIVE
    return (
        Relation.objects.filter(project__in=projects, verb=Relation.Verb.CONFLICTS_WITH)
        .filter(source__status=active, target__status=active)
        .exclude(actor_kind=ActorKind.PERSON)
        .order_by("created_at")
    )


def _lookalikes(projects: Sequence[Project]) -> QuerySet[Relation]:
    return Relation.objects.awaiting_verdict().filter(project__in=projects).order_by("created_at")


def _refuted(projects: Sequence[Project]) -> QuerySet[Memory]:
    refuted = Memory.objects.active().filter(project__in=projects, refuted_at__isnull=False)
    return refuted.order_by("refuted_at")


def _overdue(projects: Sequence[Project]) -> QuerySet[Memory]:
    due = Memory.objects.needing_review().filter(project__in=projects, refuted_at=None)
    return due.order_by("review_after")


def _pair_title(pair: Relation) -> str:
    return pair.source.title


_PAIR = ("project", "source", "target")

SOURCES = [
    Source("proposal", "Awaits approval", "dashboard/inbox/proposal.html", _proposals),
    Source("conflict", "Conflict", "dashboard/inbox/pair.html", _conflicts, _PAIR, _pair_title),
    Source("refuted", "Refuted", "dashboard/inbox/review.html", _refuted),
    Source("pending", "Look alike", "dashboard/inbox/pair.html", _lookalikes, _PAIR, _pair_title),
    Source("overdue", "Overdue", "dashboard/inbox/review.html", _overdue),
]


def waiting(actor: Actor) -> Tally:
    projects = list(actor.projects().live())
    return tally(*(source.rows(projects) for source in SOURCES), most=99)
