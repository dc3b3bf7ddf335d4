"""An upload waits in the data folder for its preview, and is imported by a thread beside it.

No sweep can do that, since a worker may be on a machine that has not the file.
"""

import os
import threading
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connections

from memories import clock, limits
from memories.access import Actor
from memories.errors import Conflict, as_refusal
from memories.transactions import writing
from oauth.models import Person
from rembric.models import Import
from rembric.transfer.imports import loading, planning
from rembric.transfer.imports.planning import Plan, Survey
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints, Source, fitted

KEPT = timedelta(days=1)


def path_of(job: Import) -> Path:
    return Path(settings.DATA_DIR, "uploads", job.id)


def receive(
    actor: Actor, owner: Person, name: str, chunks: Iterable[bytes], hints: Hints
) -> Import:
    """Stores and surveys the file. One that cannot be read is not kept."""
    actor.require_administrator()
    forget_old()
    job = Import(name=fitted(name, limits.FOLDER_NAME), actor_name=actor.name)
    path = path_of(job)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(chunks)
        source = open_source(path, hints, name)
        found = planning.survey(source)
        job.format, job.total = source.format, found.total
        job.choices = {
            "hints": hints,
            "hold": False,
            "mapping": list(planning.suggest_mapping(actor, source, found, owner).items()),
            "counts": found.counts,
            "archived": sorted(found.archived),
            "tokens": found.tokens,
        }
        with writing():
            job.save()
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return job


def can_start(job: Import) -> bool:
    over = job.is_running or job.is_undone or job.state == Import.State.FINISHED
    return not over and path_of(job).exists()


def start(
    actor: Actor, owner: Person, job: Import, mapping: dict[str, str], *, hold: bool, dry_run: bool
) -> threading.Thread:
    if not can_start(job):
        raise Conflict("This upload is being imported, or is no longer on this machine.")
    found = Survey(job.total, counts=job.choices["counts"], archived=set(job.choices["archived"]))
    source: Source = open_source(path_of(job), Hints(*job.choices["hints"]), job.name)
    plan = Plan(source, found, owner, mapping, hold)
    planning.check(actor, plan)
    choices = job.choices | {"mapping": list(mapping.items()), "hold": hold}
    claim: dict[str, Any] = {"state": Import.State.RUNNING, "done": 0, "error": "", "report": {}}
    with writing():
        unclaimed = Import.objects.filter(id=job.id, state=job.state, heard_at=job.heard_at)
        if not unclaimed.update(heard_at=clock.now(), choices=choices, **claim):
            raise Conflict("Somebody else has just started this import.")
    arguments = (actor, plan, job, dry_run)
    thread = threading.Thread(target=_work, args=arguments, name="import", daemon=True)
    thread.start()
    return thread


def discard(actor: Actor, job: Import) -> None:
    actor.require_administrator()
    path_of(job).unlink(missing_ok=True)
    with writing():
        Import.objects.filter(id=job.id, entry=None).delete()


def forget_old() -> int:
    """An upload is not yet redacted, so none lies about for long."""
    oldest = (clock.now() - KEPT).timestamp()
    old = [p for p in Path(settings.DATA_DIR, "uploads").glob("*") if p.stat().st_mtime < oldest]
    for path in old:
        path.unlink(missing_ok=True)
    return len(old)


def _work(actor: Actor, plan: Plan, job: Import, dry_run: bool) -> None:
    report = Report()
    try:
        if dry_run:
            loading.rehearse(actor, plan, report, loading.heartbeat_of(job))
            loading.update(job, state=Import.State.UPLOADED, report=report.as_json(dry_run=True))
        else:
            loading.run(actor, plan, job, report)
            path_of(job).unlink(missing_ok=True)
    except Exception as error:
        loading.update(job, state=Import.State.STOPPED, error=as_refusal(error).message)
    finally:
        connections.close_all()
