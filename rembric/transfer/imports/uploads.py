"""An upload is surveyed for its preview, then imported by a thread of the server that is asked."""

import threading
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from django.db import connections

from memories import clock, journal, limits
from memories.access import Actor
from memories.errors import Conflict, Refusal, as_refusal
from memories.transactions import writing
from oauth.models import Person
from rembric.models import Import
from rembric.transfer import kinds
from rembric.transfer.imports import importer, plans, upload_store
from rembric.transfer.imports.plans import Plan, Survey
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints, NeedsHint, Record, Source, fitted
from rembric_client.redaction import redact
from rembric_client.text import repair, snippet

SAMPLES = 5
SAMPLE_LENGTH = 300
COUNTED_AT_ONCE = 5_000  # Records. A longer source is counted by a dry run, in the background.


def receive(
    actor: Actor, owner: Person, name: str, chunks: Iterable[bytes], hints: Hints
) -> Import:
    """Stores and surveys the file. One that no hint could make readable is not kept."""
    actor.require_administrator()
    upload_store.forget_old()
    job = Import(name=fitted(name, limits.FOLDER_NAME), actor_name=actor.name)
    with upload_store.scratch_file(job, chunks) as path:
        _preview(actor, owner, job, path, hints)
        with writing():
            job.save()
            upload_store.put(job, path)
    return job


def read_again(actor: Actor, owner: Person, job: Import, hints: Hints) -> None:
    actor.require_administrator()
    if not can_read_again(job):
        raise Conflict("This upload is being imported, or is no longer kept.")
    with upload_store.borrowed(job) as path:
        _preview(actor, owner, job, path, hints)
    fields = {
        name: getattr(job, name) for name in ("format", "total", "choices", "report", "error")
    }
    with writing():
        # Moving `heard_at` refuses a start that read the file in the old way.
        unclaimed = Import.objects.filter(id=job.id, state=job.state, heard_at=job.heard_at)
        if not unclaimed.update(heard_at=clock.now(), **fields):
            raise Conflict("Somebody else has just started this import.")


def _preview(actor: Actor, owner: Person, job: Import, path: Path, hints: Hints) -> None:
    """Fills the job in, without saving it. `question` is what must be answered first."""
    earlier = dict(job.choices.get("mapping", ()))
    job.choices, job.report, job.error = {"hints": hints, "hold": False, "mapping": []}, {}, ""
    try:
        source = open_source(path, hints, job.name)
        job.format, job.choices["columns"] = source.format, list(map(redact, source.columns))
        found = plans.survey(source)
    except NeedsHint as need:
        job.choices.setdefault("columns", list(map(redact, need.choices)))
        job.choices["question"] = [need.hint, need.problem]
        return
    suggested = plans.suggest_mapping(actor, source, found, owner)
    mapping = {name: earlier.get(name, slug) for name, slug in suggested.items()}
    job.total = found.total
    job.choices |= {
        "mapping": list(mapping.items()),
        "counts": found.counts,
        "archived": sorted(found.archived),
        "tokens": found.tokens,
        "samples": _samples(source),
        "can_sync": source.coverage is not None,
    }
    if found.total <= COUNTED_AT_ONCE:
        report = Report()
        try:
            importer.rehearse(actor, Plan(source, found, owner, mapping), report)
            job.report = report.as_json(dry_run=True)
        except Refusal as refusal:
            job.error = refusal.message


def _samples(source: Source) -> list[dict[str, str]]:
    """The first memories that are nobody's private ones, redacted."""
    records = (each for each in source.read() if isinstance(each, Record))
    shared = (each for each in records if not each.project.startswith(kinds.PRIVATE))
    memories = (each.fields for each in shared if each.kind == kinds.MEMORY.name)
    return [
        {
            name: snippet(redact(repair(str(fields.get(name, "")))), SAMPLE_LENGTH)
            for name in ("title", "content", "type", "created_at")
        }
        for fields in islice(memories, SAMPLES)
    ]


def can_read_again(job: Import) -> bool:
    return job.entry_id is None and can_start(job)


def can_start(job: Import) -> bool:
    over = job.is_running or job.is_undone or job.state == Import.State.FINISHED
    return not over and upload_store.holds(job)


def can_discard(job: Import) -> bool:
    never_ran = job.state == Import.State.UPLOADED
    return not job.is_running and (never_ran or upload_store.holds(job))


def start(
    actor: Actor,
    owner: Person,
    job: Import,
    mapping: dict[str, str],
    *,
    hold: bool,
    dry_run: bool,
    sync: bool = False,
) -> threading.Thread:
    if not can_start(job):
        raise Conflict("This upload is being imported, or is no longer kept.")
    if "question" in job.choices:
        raise Conflict("First say how the file is read.")
    found = Survey(job.total, counts=job.choices["counts"], archived=set(job.choices["archived"]))
    with ExitStack() as loan:
        path = loan.enter_context(upload_store.borrowed(job))
        source = open_source(path, Hints(*job.choices["hints"]), job.name)
        plan = Plan(source, found, owner, mapping, hold, sync)
        plans.check(actor, plan)
        chosen = {"mapping": list(mapping.items()), "hold": hold, "sync": sync}
        _claim(job, job.choices | chosen | ({} if dry_run else {"samples": []}))
        arguments = (actor, plan, job, dry_run, loan.pop_all())
    thread = threading.Thread(target=_work, args=arguments, name="import", daemon=True)
    thread.start()
    return thread


def discard(actor: Actor, job: Import) -> None:
    actor.require_administrator()
    with writing():
        upload_store.remove(job)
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
            importer.rehearse(actor, plan, report, importer.heartbeat_of(job))
            importer.update(job, state=Import.State.UPLOADED, report=report.as_json(dry_run=True))
        else:
            importer.run(actor, plan, job, report)
            upload_store.remove(job)
    except Exception as error:
        importer.update(job, state=Import.State.STOPPED, error=as_refusal(error).message)
    finally:
        loan.close()
        connections.close_all()
