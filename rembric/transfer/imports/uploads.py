"""An upload is surveyed for its preview, then imported by a thread of the server that is asked."""

import threading
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from django.db import connections

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, as_refusal
from memories.transactions import writing
from oauth.models import Person
from rembric.models import Import
from rembric.transfer.imports import loading, planning, shelf
from rembric.transfer.imports.planning import Plan, Survey
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints, fitted


def receive(
    actor: Actor, owner: Person, name: str, chunks: Iterable[bytes], hints: Hints
) -> Import:
    """Stores and surveys the file. One that cannot be read is not kept."""
    actor.require_administrator()
    shelf.forget_old()
    job = Import(name=fitted(name, limits.FOLDER_NAME), actor_name=actor.name)
    with shelf.scratch_file(job, chunks) as path:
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
            shelf.put(job, path)
    return job


def can_start(job: Import) -> bool:
    over = job.is_running or job.is_undone or job.state == Import.State.FINISHED
    return not over and shelf.holds(job)


def can_discard(job: Import) -> bool:
    never_ran = job.state == Import.State.UPLOADED
    return not job.is_running and (never_ran or shelf.holds(job))


def start(
    actor: Actor, owner: Person, job: Import, mapping: dict[str, str], *, hold: bool, dry_run: bool
) -> threading.Thread:
    if not can_start(job):
        raise Conflict("This upload is being imported, or is no longer kept.")
    found = Survey(job.total, counts=job.choices["counts"], archived=set(job.choices["archived"]))
    with ExitStack() as loan:
        path = loan.enter_context(shelf.borrowed(job))
        source = open_source(path, Hints(*job.choices["hints"]), job.name)
        plan = Plan(source, found, owner, mapping, hold)
        planning.check(actor, plan)
        _claim(job, job.choices | {"mapping": list(mapping.items()), "hold": hold})
        arguments = (actor, plan, job, dry_run, loan.pop_all())
    thread = threading.Thread(target=_work, args=arguments, name="import", daemon=True)
    thread.start()
    return thread


def discard(actor: Actor, job: Import) -> None:
    actor.require_administrator()
    with writing():
        shelf.remove(job)
        Import.objects.filter(id=job.id, entry=None).delete()
        journal.record(actor, "import_discard", None)


def _claim(job: Import, choices: dict[str, Any]) -> None:
    claim: dict[str, Any] = {"state": Import.State.RUNNING, "done": 0, "error": "", "report": {}}
    with writing():
        unclaimed = Import.objects.filter(id=job.id, state=job.state, heard_at=job.heard_at)
        if not unclaimed.update(heard_at=clock.now(), choices=choices, **claim):
            raise Conflict("Somebody else has just started this import.")


def _work(actor: Actor, plan: Plan, job: Import, dry_run: bool, loan: ExitStack) -> None:
    report = Report()
    try:
        if dry_run:
            loading.rehearse(actor, plan, report, loading.heartbeat_of(job))
            loading.update(job, state=Import.State.UPLOADED, report=report.as_json(dry_run=True))
        else:
            loading.run(actor, plan, job, report)
            shelf.remove(job)
    except Exception as error:
        loading.update(job, state=Import.State.STOPPED, error=as_refusal(error).message)
    finally:
        loan.close()
        connections.close_all()
