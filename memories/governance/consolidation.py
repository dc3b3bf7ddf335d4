"""Archives what nobody has used for long, and gives up on judgments that nobody gave."""

import math
import operator
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial, reduce

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from memories import clock, journal
from memories.access import Actor, ActorKind
from memories.judgments.relations import orphan
from memories.lifecycle import retire
from memories.models import Change, Memory, Project, Relation, SweepRun
from memories.models.memory import RULE_TYPES, SHELF_LIVES
from memories.sweeps import in_batches
from memories.transactions import writing, writing_to

BATCH = 100
INTERVAL = timedelta(hours=24)
IDLE_RUNS_KEPT = timedelta(days=30)

Step = Callable[[Project, int], list[Change]]


def decaying(project: Project) -> QuerySet[Memory]:
    """Active memories not seen within their type's window, unless affirmed, pinned or a rule.

    Only the days on which somebody worked in the project count, so that a break costs nothing.
    """
    work = project.journal.exclude(actor_kind=ActorKind.SYSTEM)
    days = list(work.datetimes("created_at", "day", order="DESC", tzinfo=UTC))
    cutoffs = {
        name: days[life.decay.days - 1]
        for name, life in SHELF_LIVES.items()
        if name not in RULE_TYPES and life.decay.days <= len(days)
    }
    if not cutoffs:
        return Memory.objects.none()
    return Memory.objects.active().filter(
        reduce(operator.or_, (Q(type=name, last_seen_at__lt=at) for name, at in cutoffs.items())),
        project=project,
        last_seen_at__lt=max(cutoffs.values()),  # This one lets the index be used.
        pinned_at=None,
        affirmed_at=None,
    )


def decayed_since(project: Project, moment: datetime) -> int:
    """How many memories decay has archived since then, which nobody has undone."""
    entries = project.journal.filter(action="memory_decay", created_at__gt=moment, undone_by=None)
    return Change.objects.filter(entry__in=entries).count()


def past_deadline(project: Project) -> QuerySet[Relation]:
    """Pending pairs that have waited too long. An undo starts the wait again."""
    cutoff = clock.now() - settings.JUDGMENT_ORPHAN_DEADLINE
    undone = Change.objects.filter(
        subject_id=OuterRef("id"), entry__action="undo", entry__created_at__gte=cutoff
    )
    return Relation.objects.pending().filter(
        ~Exists(undone), project=project, created_at__lt=cutoff
    )


def consolidate(actor: Actor, project: Project, seconds: float = math.inf) -> SweepRun:
    """Carries on the project's unfinished run, or begins one. The caller checks the actor."""
    deadline = time.monotonic() + seconds
    with writing_to(project):
        run, _ = SweepRun.objects.get_or_create(
            project=project, finished_at=None, defaults={"counts": {"archives": 0, "orphaned": 0}}
        )
    for count, action, step in (
        ("archives", "memory_decay", partial(_decay, decaying(project))),
        ("orphaned", "judgment_orphan", _orphan),
    ):
        batch = partial(_apply, actor, project, run, count, action, step)
        if in_batches(batch, deadline - time.monotonic()) and time.monotonic() >= deadline:
            return run
    run.finished_at = clock.now()
    with writing():
        run.save(update_fields=["finished_at"])
    return run


def due_projects() -> QuerySet[Project]:
    recent = SweepRun.objects.filter(project=OuterRef("id"), finished_at__gt=clock.now() - INTERVAL)
    return Project.objects.live().filter(~Exists(recent))


def forget_idle_runs() -> int:
    """Deletes a batch of the old runs that changed nothing."""
    idle = SweepRun.objects.filter(finished_at__lt=clock.now() - IDLE_RUNS_KEPT, entries=None)
    with writing():
        return SweepRun.objects.filter(
            id__in=list(idle.values_list("id", flat=True)[:BATCH])
        ).delete()[0]


def _apply(
    actor: Actor, project: Project, run: SweepRun, count: str, action: str, step: Step
) -> int:
    with writing_to(project) as revision:
        run.refresh_from_db(fields=["counts"])
        changes = step(project, revision)
        if not changes:
            return 0
        if entry := run.entries.filter(action=action, undone_by=None).first():
            journal.extend(entry, changes)
        else:
            journal.record(actor, action, project, changes, run=run)
        run.counts[count] = run.counts.get(count, 0) + len(changes)
        run.save(update_fields=["counts"])
    return len(changes)


def _decay(unseen: QuerySet[Memory], project: Project, revision: int) -> list[Change]:
    return [retire(memory, revision) for memory in unseen.defer("content")[:BATCH]]


def _orphan(project: Project, revision: int) -> list[Change]:
    return [orphan(pair) for pair in past_deadline(project).order_by("created_at")[:BATCH]]
