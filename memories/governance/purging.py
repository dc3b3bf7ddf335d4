"""Deletes for good what is retired and unreferenced. The journal keeps the ids."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db import models
from django.db.models import Exists, OuterRef, QuerySet

from memories import journal
from memories.access import Actor
from memories.models import Change, Memory, Project, Prompt
from memories.search.removals import note_removal
from memories.sweeps import in_batches
from memories.transactions import writing_to

BATCH = 200

Rows = TypeVar("Rows", bound=QuerySet[Any])


def purgeable_memories(actor: Actor) -> QuerySet[Memory]:
    """Archived memories that nothing refers to. What decay archived stays: nobody chose that."""
    decayed = Change.objects.filter(
        subject_id=OuterRef("id"), entry__action="memory_decay", entry__undone_by=None
    )
    archived = Memory.objects.filter(
        ~Exists(decayed),
        status=Memory.Status.ARCHIVED,
        replaces=None,
        successors=None,
        confirmations=None,
    )
    return unprotected(actor.visible(archived))


def purgeable_prompts(actor: Actor) -> QuerySet[Prompt]:
    return unprotected(actor.visible(Prompt.objects.exclude(deleted_at=None)))


def purge_archived_memories(actor: Actor, *, only: Sequence[str] | None = None) -> list[str]:
    actor.require_administrator()
    rows = among(purgeable_memories(actor), only)
    return purge(actor, rows, "memory", "archived_memory_purge", after=note_removal)


def purge_prompts(actor: Actor, *, only: Sequence[str] | None = None) -> list[str]:
    actor.require_administrator()
    return purge(actor, among(purgeable_prompts(actor), only), "prompt", "prompt_purge")


def among(rows: Rows, ids: Sequence[str] | None) -> Rows:
    """Keeps a purge to the rows that a person was shown."""
    return rows if ids is None else rows.filter(pk__in=ids)


def unprotected(rows: Rows) -> Rows:
    """Leaves out the rows that a protecting foreign key, of any app, points at."""
    for link in rows.model._meta.get_fields(include_hidden=True):
        if isinstance(link, models.ManyToOneRel) and link.on_delete is models.PROTECT:
            referrers = link.field.model._base_manager.filter(**{link.field.name: OuterRef("pk")})
            rows = rows.filter(~Exists(referrers))
    return rows


def purge(
    actor: Actor,
    rows: QuerySet[Any],
    kind: str,
    action: str,
    *,
    seconds: float = math.inf,
    after: Callable[[Project, list[str]], None] | None = None,
) -> list[str]:
    """Deletes the rows in batches, each checked again under its project's lock."""
    purged: list[str] = []

    def batch() -> int:
        project = Project.objects.filter(id__in=rows.values("project")).first()
        if project is None:
            return 0
        with writing_to(project):
            ids = list(rows.filter(project=project).values_list("pk", flat=True)[:BATCH])
            if ids:
                rows.model.objects.filter(pk__in=ids).delete()
                changes = [journal.change(kind, key, {"exists": True}, {}) for key in ids]
                journal.record(actor, action, project, changes, undoable=False)
                if after:
                    after(project, ids)
        purged.extend(ids)
        return len(ids)

    in_batches(batch, seconds)
    return purged
