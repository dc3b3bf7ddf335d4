"""Takes an import back. The undo only marks it, and its rows then go in short transactions.

A row stays when somebody has changed it since, or when something that stays refers to it.
"""

import time
from functools import cache
from typing import Any

from django.db import models, transaction
from django.db.models import F, Q

from memories import journal
from memories.access import ActorKind
from memories.models import Change, JournalEntry, Memory, Project, Relation
from memories.search.indexing import force_rebuild
from memories.sweeps import in_batches, wake
from memories.transactions import writing, writing_to_all
from oauth.models import Person
from rembric.models import Import, ImportedRow
from rembric.transfer import kinds
from rembric.transfer.imports.directory import PERSON
from sessions_app.models import Checkpoint, Commit, Event, Handoff, Session, Turn

BATCH = 400
SECONDS_AT_ONCE = 2  # The sweep does the rest.
# A writer that waits for SQLite looks every 0.1 s, and would never find the lock free otherwise.
_STRETCH_SECONDS, _PAUSE_SECONDS = 0.4, 0.11

# Each goes before those that it refers to.
_MODELS = {name: kind.model for name, kind in reversed(kinds.KINDS.items())} | {PERSON: Person}


@journal.reverts("import")
def _revert_import(change: Change, undoing: journal.Undoing) -> None:
    Import.objects.filter(id=change.subject_id).update(state=Import.State.UNDOING)
    transaction.on_commit(lambda: remove_undone(SECONDS_AT_ONCE), robust=True)
    wake("undone_imports")
    undoing.remarks.append(lambda: _what_stays(change.subject_id))


def _what_stays(job_id: str) -> str:
    job = Import.objects.filter(id=job_id).first()
    if job and job.state == Import.State.UNDOING:
        return (
            "The import's rows are still being removed. Those that were changed or used since will "
            "stay, and its page will count them."
        )
    kept = job.kept if job else 0
    return (
        f"Rows of the import that stay, as they were changed or used since: {kept:,}."
        if kept
        else ""
    )


def remove_undone(seconds: float) -> int:
    removed, deadline = 0, time.monotonic() + seconds
    while count := in_batches(_remove_some, min(seconds, _STRETCH_SECONDS)):
        removed += count
        if time.monotonic() >= deadline or not _undoing().exists():
            break
        time.sleep(_PAUSE_SECONDS)
    return removed


def _undoing() -> models.QuerySet[Import]:
    return Import.objects.filter(state=Import.State.UNDOING)


def _remove_some() -> int:
    undoing = _undoing()
    if not undoing.exists():
        return 0
    with writing():
        job = undoing.select_for_update().order_by("id").first()
        if job is None:
            return 0
        for kind, model in _MODELS.items():
            listed = job.rows.filter(kind=kind).order_by("-id")
            if keys := dict(listed.values_list("id", "key")[:BATCH]):
                kept = _remove(job, model, set(keys.values()))
                ImportedRow.objects.filter(id__in=keys).delete()
                undoing.filter(id=job.id).update(kept=F("kept") + kept)
                return len(keys)
        undoing.filter(id=job.id).update(state=Import.State.UNDONE)
        return 1


def _remove(job: Import, model: Any, keys: set[str]) -> int:
    """Returns how many stay."""
    rows = model._base_manager.filter(pk__in=keys)
    staying = _changed_since(job, model, keys)
    if model is Memory:
        projects = list(Project.objects.filter(id__in=rows.values("project")))
        with writing_to_all(projects):  # The locks last until the batch commits.
            for project in projects:
                force_rebuild(project)
        # Saves that came later found these pairs. Nobody has judged them.
        pairs = Relation.objects.filter(Q(source__in=keys - staying) | Q(target__in=keys - staying))
        unjudged = [pair.id for pair in pairs.only("verb") if pair.verb is None]
        Relation.objects.filter(id__in=unjudged).delete()
    elif model in (Turn, Session, Checkpoint, Handoff, Commit):
        # Their entries in history go with them, each under its project's lock.
        with writing_to_all(Project.objects.filter(id__in=rows.values("project"))):
            pass
    elif model is JournalEntry:
        rows.update(undone_by=None)
    for link in _links_that_keep(model):
        referrers = link.model._base_manager.filter(**{f"{link.name}__in": keys})
        staying |= set(map(str, referrers.values_list(link.attname, flat=True).distinct()))
    model._base_manager.filter(pk__in=keys - staying).only("pk").delete()
    return len(staying)


def _changed_since(job: Import, model: Any, keys: set[str]) -> set[str]:
    if model in (kinds.TOKEN.model, kinds.REPLACEMENT.model, Event):
        return set()  # A token's access must end, and the journal knows neither of the others.
    changes = Change.objects.filter(subject_id__in=keys).exclude(kind="export")
    if model is Person:
        changes = changes.filter(kind=PERSON)
    else:
        changes = changes.exclude(entry__actor_kind=ActorKind.SYSTEM)
    ours = {job.entry_id, job.entry and job.entry.undone_by_id}
    found = changes.values_list("subject_id", "entry", "entry__created_at")
    return {key for key, entry, at in found if entry not in ours and at >= job.created_at}


@cache
def _links_that_keep(model: Any) -> list[Any]:
    """Foreign keys from other records. A record's own parts and derived rows go with it."""
    kind = kinds.KIND_OF.get(model)
    parts = {(part.model, part.parent) for part in kind.parts} if kind else set()
    return [
        link.field
        for link in model._meta.get_fields(include_hidden=True)
        if isinstance(link, models.ManyToOneRel)
        and link.field.model is not model
        and (link.field.model, link.field.name) not in parts
        and (link.on_delete is models.PROTECT or link.field.model in kinds.KIND_OF)
    ]
