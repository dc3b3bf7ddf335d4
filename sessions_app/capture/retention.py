"""Deletes traces once their project's policy has kept them long enough.

Tool calls and blocks go after `retention_days`, and what was said after `history_days`. The days
count from when the server stored them, so that late and backfilled ones get their time.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from memories import clock
from memories.models import Project
from memories.transactions import writing_to
from sessions_app.models import Event, Repair, Turn
from sessions_app.prompts.authorship import Origin, authorship_of

TURNS_PER_BATCH = 20
EVENTS_PER_BATCH = 500

_SAID = Q(kind__in=(Event.Kind.PROMPT, Event.Kind.REPLY, Event.Kind.CHECKPOINT), subagent="")


def expire_traces() -> int:
    """Expires one batch of turns, or else of the events outside any turn. Returns how many."""
    policies = Project.objects.annotate(said_days=Coalesce("history_days", "retention_days"))
    periods = policies.order_by().values_list("retention_days", "said_days").distinct()
    for tool_days, said_days in periods:
        projects = policies.filter(retention_days=tool_days, said_days=said_days)
        tool_cutoff = clock.now() - timedelta(days=tool_days)
        said_cutoff = clock.now() - timedelta(days=said_days)
        turns = Turn.objects.filter(project__in=projects)
        untrimmed = turns.filter(is_trimmed=False, is_indexed=True, changed_at__lt=tool_cutoff)
        loose = Event.objects.filter(project__in=projects, turn=None)
        if expired := (
            _expire(turns.filter(changed_at__lt=said_cutoff), TURNS_PER_BATCH)
            or _expire(untrimmed, TURNS_PER_BATCH, _trim)
            or _expire(loose.filter(created_at__lt=said_cutoff), EVENTS_PER_BATCH)
            or _expire(loose.filter(~_SAID, created_at__lt=tool_cutoff), EVENTS_PER_BATCH)
        ):
            return expired
    return 0


def _trim(turns: QuerySet[Turn]) -> None:
    """A notification is a tool's output too, after its first line."""
    Event.objects.filter(~_SAID, turn__in=turns).delete()
    Repair.objects.filter(turn__in=turns).delete()
    for prompt in Event.objects.filter(turn__in=turns, kind=Event.Kind.PROMPT):
        if (authored := authorship_of(prompt.text)).origin == Origin.NOTIFICATION:
            prompt.text = f"<task-notification>{authored.title}</task-notification>"
            prompt.save(update_fields=["text"])
    turns.update(is_trimmed=True)


def _expire(
    due: QuerySet[Any],
    most: int,
    remove: Callable[[QuerySet[Any]], object] = lambda rows: rows.delete(),
) -> int:
    project = Project.objects.filter(id__in=due.values("project")[:1]).first()
    if project is None:
        return 0
    with writing_to(project):
        ids = list(due.filter(project=project).values_list("pk", flat=True)[:most])
        remove(due.model.objects.filter(pk__in=ids))
    return len(ids)
