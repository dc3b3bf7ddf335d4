import io
import json
import math

import pytest
from django.core.management import call_command

from memories import journal, projects
from memories.access import Role
from memories.models import JournalEntry
from oauth.models import Person
from rembric.transfer import exports
from rembric.transfer.imports import importer, plans, rollback
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints


class Transfer:
    """Imports and exports as the commands do."""

    def __init__(self, actor, folder):
        self.actor, self.folder = actor, folder

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def take(
        self,
        path,
        project=None,
        *,
        mapping=(),
        hold=False,
        dry=False,
        sync=False,
        progress=int,
        **hints,
    ):
        """The report, with every note in `notes`."""
        source, owner = open_source(path, Hints(**hints)), Person.objects.get(username="admin")
        found = plans.survey(source)
        mapped = plans.suggest_mapping(self.actor, source, found, owner, project)
        plan = plans.Plan(source, found, owner, mapped | dict(mapping), hold, sync)
        notes = []
        report = Report(notes.append)
        report.notes = notes
        if dry:
            importer.rehearse(self.actor, plan, report)
        else:
            job = importer.job_for(self.actor, plan, str(path), path.name)
            importer.run(self.actor, plan, job, report, progress)
        return report

    def undo(self, report):
        journal.undo(self.actor, JournalEntry.objects.get(id=report.entry_id))

    def export(self, *names, format="jsonl", person=None):
        actor = person.as_actor() if person else self.actor
        file = io.StringIO(newline="")
        exports.export(exports.scope_of(actor, names, everyone=not person), format, file)
        return file.getvalue()

    def records(self, *names, **options):
        """Without the header, which holds the time."""
        return [json.loads(line) for line in self.export(*names, **options).splitlines()[1:]]

    def empty_the_server(self):
        call_command("flush", interactive=False, verbosity=0, inhibit_post_migrate=True)
        projects.ensure_default_project()
        Person.objects.create(username="admin", role=Role.ADMINISTRATOR)


@pytest.fixture
def transfer(administrator, operator, tmp_path):
    return Transfer(operator, tmp_path)


@pytest.fixture(autouse=True)
def _undo_at_once(monkeypatch):
    """No sweep runs here to finish what a slow machine leaves."""
    monkeypatch.setattr(rollback, "SECONDS_AT_ONCE", math.inf)
