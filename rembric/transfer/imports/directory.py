"""Finds the people and projects that records name, and makes those that are missing."""

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError

from memories import journal
from memories.errors import InvalidInput
from memories.ids import new_id
from memories.models import Project
from memories.projects import insert_project
from oauth.models import Person, Principal
from oauth.people import private_project
from rembric.transfer import kinds
from rembric.transfer.imports.ledger import Ledger
from rembric.transfer.imports.plans import Plan, find_target

PERSON = "person"


class Directory:
    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self.plan, self.ledger = plan, ledger
        self.people = {plan.owner.username: plan.owner}
        self.projects: dict[str, Project] = {}
        self.importer_id = ""

    def person(self, username: object) -> Person:
        """One who is new here is a deactivated viewer: no file hands out rights."""
        if not isinstance(username, str):
            raise InvalidInput("A person is named by their username.")
        if username not in self.people:
            try:
                Person._meta.get_field("username").clean(username, None)
            except ValidationError:
                raise InvalidInput(
                    "A username holds more than letters, digits and @.+-_."
                ) from None
            with self.ledger.writing():
                person = Person.objects.filter(username=username).first()
                self.people[username] = person or self._new_person(username)
        return self.people[username]

    def home(self, name: str, described: Project | None = None) -> Project:
        """Where the source's project of this name goes. `described` is the source's own row."""
        target = self.plan.mapping[name]
        if target not in self.projects:
            owner = self.person(target[1:]) if target.startswith(kinds.PRIVATE) else None
            with self.ledger.writing():
                project = find_target(target)
                if project is None:
                    project = self._new_project(
                        target, owner, described if name == target else None
                    )
                if described and self.plan.source.keeps_ids and not self.plan.hold:
                    self._adopt_settings(project, described)
            self.projects[target] = project
        return self.projects[target]

    def mentioned(self, name: object) -> Project:
        """A project that a record refers to, which the source need not hold."""
        if isinstance(name, str) and self.plan.mapping.get(name):
            return self.home(name)
        project = find_target(name) if isinstance(name, str) else None
        if project is None or not self.ledger.actor.can_read(project):
            raise InvalidInput("It refers to a project that is neither here nor imported.")
        return project

    def importer(self) -> str:
        """The id of the principal that owns sessions which came without one. It has no token."""
        if not self.importer_id:
            principal = Principal(id=f"import-{self.plan.owner.pk}", person=self.plan.owner)
            principal.name = "import"
            with self.ledger.writing():
                if not (self.ledger.is_dry or Principal.objects.filter(id=principal.id).exists()):
                    principal.save(force_insert=True)
                    self.ledger.made(kinds.PRINCIPAL.name, [principal.id])
            self.importer_id = principal.id
        return self.importer_id

    def _new_person(self, username: str) -> Person:
        person = Person(username=username, is_active=False, password=make_password(None))
        if self.ledger.is_dry:
            person.pk = -len(self.people)
        else:
            person.save()
            self.ledger.made(PERSON, [person.pk])
        return person

    def _new_project(self, slug: str, owner: Person | None, described: Project | None) -> Project:
        project = Project(slug=slug)
        if described and not owner:
            project.created_at, project.archived_at = described.created_at, described.archived_at
            taken = Project.objects.filter(id=described.id).exists()
            project.id = new_id() if taken else described.id
        if not self.ledger.is_dry:
            project = private_project(owner) if owner else insert_project(project)
            self.ledger.made(kinds.PROJECT.name, [project.id])
        return project

    def _adopt_settings(self, project: Project, described: Project) -> None:
        """Only a project that nobody has used or set up takes the source's settings."""
        used = (project.memories, project.sessions, project.journal)
        if self.ledger.is_dry or any(rows.exists() for rows in used):
            return
        names = [n for n in kinds.PROJECT_SETTINGS if getattr(project, n) != getattr(described, n)]
        if names:
            before = {name: getattr(project, name) for name in names}
            after = {name: getattr(described, name) for name in names}
            Project.objects.filter(id=project.id).update(**after)
            self.ledger.changed(journal.change("project", project.id, before, after))
