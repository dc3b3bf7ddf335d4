"""Gives filled projects what real use leaves around memories. It runs with Django set up.

Each memory gets a journal entry. Of every 100, ten have a judgment, five are archived, five are
overdue, one is refuted, one has a proposal and one a prompt. Sessions start with their memories.
"""

from collections.abc import Sequence
from datetime import datetime

from django.db import connection
from django.db.models import F, OuterRef, Subquery

from memories.models import Change, JournalEntry, Memory, Project, Prompt, Proposal, Relation
from memories.transactions import writing_to
from sessions_app.models import Session

_BATCH = 5_000
_VERBS = [None, *Relation.Verb.values[1:]]

Row = tuple[str, str, datetime]


def add_history() -> None:
    for project in Project.objects.all():
        rows = list(
            project.memories.order_by("created_at").values_list("id", "title", "created_at")
        )
        for start in range(0, len(rows), _BATCH):
            with writing_to(project) as revision:
                _add_rows(project, rows[start : start + _BATCH])
                _age([row[0] for row in rows[start : start + _BATCH]], revision)
    first = Memory.objects.filter(session=OuterRef("id")).order_by("created_at")[:1]
    Session.objects.update(
        started_at=Subquery(first.values("created_at")), title=Subquery(first.values("title"))
    )
    if connection.vendor == "postgresql":  # Autovacuum would, in time.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def _add_rows(project: Project, rows: Sequence[Row]) -> None:
    entries = JournalEntry.objects.bulk_create(
        JournalEntry(project=project, action="memory_save", actor_name="benchmark", created_at=when)
        for _, _, when in rows
    )
    Change.objects.bulk_create(
        Change(entry=entry, kind="memory", subject_id=row[0], after={"status": "active"})
        for entry, row in zip(entries, rows, strict=True)
    )
    Relation.objects.bulk_create(
        Relation(
            project=project,
            source_id=source[0],
            target_id=target[0],
            created_at=source[2],
            verb=_VERBS[number % len(_VERBS)],
            status="judged" if number % len(_VERBS) else "pending",
        )
        for number, (source, target) in enumerate(zip(rows[6::10], rows[5::10], strict=False))
    )
    Prompt.objects.bulk_create(
        Prompt(project=project, title=title, content=title, created_at=when)
        for _, title, when in rows[::100]
    )
    Proposal.objects.bulk_create(
        Proposal(project=project, kind="memory_save", title=title, text=title, created_at=when)
        for _, title, when in rows[::100]
    )


def _age(ids: list[str], revision: int) -> None:
    def change(some: list[str], **fields: object) -> None:
        Memory.objects.filter(id__in=some).update(revision=revision, **fields)

    change(ids[1::20], status=Memory.Status.ARCHIVED)
    change(ids[2::20], review_after=F("created_at"))
    change(ids[3::100], review_after=F("created_at"), refuted_at=F("created_at"))
