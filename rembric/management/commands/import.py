import csv
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from memories import journal
from memories.errors import InvalidInput, NotFound
from memories.repositories.bindings import visible_bindings
from rembric.management.base import OPERATOR, Verb, output_path, person_named, printable
from rembric.models import Import
from rembric.transfer import cells
from rembric.transfer.imports import importer, plans, rollback
from rembric.transfer.imports.plans import UNNAMED, Plan
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints, Note
from rembric_client import config, git, projects
from rembric_client.errors import Trouble
from rembric_client.notes import imports
from rembric_client.setup.terminal import Progress


class Command(Verb):
    example = "rembric import ~/.engram/engram.db --map my_shop=shop --dry-run"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("path", nargs="?", type=Path, metavar="PATH", help="a file or a folder")
        what.add_argument("--undo", metavar="ENTRY", help="take back the import of a journal entry")
        imports.add_options(parser)
        add(
            "--user",
            metavar="NAME",
            help="who owns tokens and sessions (default: an administrator)",
        )
        add("--report", type=Path, metavar="FILE", help="list the rows not imported as is, in CSV")
        add("--remote", action="store_true", help="send it to the server that the client uses")

    def handle(self, *args: Any, path: Path | None, dry_run: bool, **options: Any) -> None:
        if path is None:
            if dry_run:
                raise InvalidInput("An undo has no dry run.")
            self._undo(options["undo"])
            return
        path = path.expanduser().resolve()
        plan = self._plan(path, options)
        self._preview(plan)
        if sys.stdin.isatty() and not (dry_run or options["yes"]):
            plan = self._confirmed(plan)
        with _listing(options["report"], path) as listener, _progress(plan) as advance:
            report = Report(listener)
            try:
                if dry_run:
                    importer.rehearse(OPERATOR, plan, report, advance)
                else:
                    job = importer.job_for(OPERATOR, plan, str(path), path.name)
                    importer.run(OPERATOR, plan, job, report, advance)
            except KeyboardInterrupt:
                self.tell("Interrupted. The same command carries on from here.")
                if report.entry_id:
                    self.tell(f"To take it back: rembric import --undo {report.entry_id}")
                raise
        self._report(report, dry_run)

    def _plan(self, path: Path, options: dict[str, Any]) -> Plan:
        owner = person_named(options["user"])
        source = open_source(path, Hints(*(options[name] for name in Hints._fields)))
        found = plans.survey(source)
        # Only where the person can object: a script's imports stay where they have always gone.
        here = _project_here() if sys.stdin.isatty() and not options["yes"] else ""
        mapping = plans.suggest_mapping(OPERATOR, source, found, owner, options["project"], here)
        mapping = plans.remapped(mapping, options["map"])
        plan = Plan(source, found, owner, mapping, options["hold"], options["sync"])
        plans.check(OPERATOR, plan)
        return plan

    def _preview(self, plan: Plan) -> None:
        self.stdout.write(f"Format: {plan.source.format}")
        self.table(imports.HEADINGS, plans.preview(OPERATOR, plan))
        if plan.survey.tokens and not plan.hold:
            tokens = plans.counted({"token": plan.survey.tokens})
            self.stdout.write(f"{plan.owner.username} will own {tokens}, with the same rights.")

    def _confirmed(self, plan: Plan) -> Plan:
        while (answer := _ask("Import? [y]es, [n]o, or [m]ap the projects:")[:1].lower()) != "y":
            if answer == "n":
                raise CommandError("Nothing was imported.")
            if answer == "m":
                self.tell("Give a slug, - to leave the project out, or nothing to keep the choice.")
                mapping = {}
                for name, slug in plan.mapping.items():
                    given = (
                        _ask(f"{printable(name or UNNAMED)} [{printable(slug) or '-'}]:") or slug
                    )
                    mapping[name] = "" if given == "-" else given
                try:
                    plans.check(OPERATOR, changed := replace(plan, mapping=mapping))
                    self._preview(plan := changed)
                except InvalidInput as mistake:
                    self.tell(mistake.message)
        return plan

    def _report(self, report: Report, dry_run: bool) -> None:
        lines = imports.report_lines(report.as_json(dry_run=dry_run))
        self.stdout.write("\n".join(["", *lines]))
        if report.entry_id:
            self.stdout.write(f"To take it back: rembric import --undo {report.entry_id}")
        if refused := report.totals["refused"]:
            words = plans.counted({"row": refused})
            raise CommandError(
                f"Refused {words}. --report FILE lists each.", returncode=imports.SOME_REFUSED
            )

    def _undo(self, entry_id: str) -> None:
        job = Import.objects.filter(entry=printable(entry_id)).first()
        if job is None or job.entry is None:
            raise NotFound(f"There is no import with the journal entry {entry_id!r}.")
        if job.state != Import.State.UNDOING:
            journal.undo(OPERATOR, job.entry)
        rollback.remove_undone(math.inf)
        job.refresh_from_db()
        kept = plans.counted({"row": job.kept})
        self.stdout.write(f"Undone. Kept {kept} changed or used since." if job.kept else "Undone.")


def _project_here() -> str:
    """The project of the working directory, if this server has it."""
    place = projects.Place(os.getcwd())
    try:
        named = [place.written_slug, place.chosen, projects.chosen_here(place, config.load())]
    except Trouble:
        named = []
    if fingerprint := place.root and git.fingerprint(place.root, 10):
        bound = [each.project.slug for each in visible_bindings(OPERATOR, fingerprint)]
        named += bound if len(bound) == 1 else []
    return next((slug for slug in named if slug and plans.find_target(slug)), "")


def _ask(question: str) -> str:
    try:
        return input(f"{question} ").strip()
    except EOFError:
        raise CommandError("Nothing was imported.") from None


@contextmanager
def _progress(plan: Plan) -> Iterator[importer.Progress]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    progress = Progress("records", plan.survey.total)
    try:
        yield progress
    finally:
        progress.clear()


@contextmanager
def _listing(path: Path | None, source: Path) -> Iterator[Callable[[Note], object]]:
    if path is None:
        yield lambda note: None
        return
    if path.expanduser().resolve() == source:
        raise InvalidInput("The report would overwrite the source. Name another file.")
    try:
        file = output_path(path).open("w", encoding="utf-8-sig", errors="replace", newline="")
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from None
    with file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(Note._fields)
        yield lambda note: writer.writerow(map(cells.defuse, note))
