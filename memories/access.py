"""Who is acting, and what they may do. Every interface turns its caller into an `Actor`."""

from dataclasses import dataclass, replace
from typing import TypeVar

from django.db import models

from memories.errors import Forbidden
from memories.models.project import Project, ProjectQuerySet

Rows = TypeVar("Rows", bound=models.QuerySet[models.Model])


class Role(models.TextChoices):
    VIEWER = "viewer"
    CURATOR = "curator"
    ADMINISTRATOR = "administrator"


class ActorKind(models.TextChoices):
    AGENT = "agent"
    PERSON = "person"
    SYSTEM = "system"


@dataclass(frozen=True)
class Actor:
    """A person, a program holding a person's token, or the server itself.

    An agent's fields are already cut down to what both its token and its person allow.
    """

    name: str
    kind: ActorKind
    role: Role
    person_id: int | None = None
    principal_id: str | None = None
    project_ids: frozenset[str] | None = None  # None reaches every shared project.
    read_only: bool = False
    creates_projects: bool = False
    approved: bool = False  # A curator has approved the write that is being made.
    reaches_private: bool = True  # The person's own private project.
    via_oauth: bool = False
    attended: bool = True  # False for a token that a program uses with nobody at the keyboard.

    @property
    def reaches_all_projects(self) -> bool:
        return self.project_ids is None

    @property
    def keyboard_person_id(self) -> int | None:
        """Whose private words may be recalled. Nobody's in an unattended run: others read logs."""
        return self.person_id if self.attended else None

    @property
    def writes(self) -> bool:
        return self.role != Role.VIEWER and not self.read_only

    @property
    def curates(self) -> bool:
        return self.writes and self.kind != ActorKind.AGENT

    @property
    def administers(self) -> bool:
        return self.curates and self.role == Role.ADMINISTRATOR

    @property
    def has_admin_scope(self) -> bool:
        """An administrator's API token of scope `*`, which the operator's routes ask for."""
        everything = self.writes and self.reaches_all_projects
        return everything and self.role == Role.ADMINISTRATOR and not self.via_oauth

    def including(self, project: Project) -> "Actor":
        """The actor for the rest of a request in which it has created this project."""
        if self.project_ids is None:
            return self
        return replace(self, project_ids=self.project_ids | {project.id})

    def can_read(self, project: Project) -> bool:
        if self.kind == ActorKind.SYSTEM:
            return True
        if project.owner_id is not None:
            return self.reaches_private and project.owner_id == self.person_id
        return self.project_ids is None or project.id in self.project_ids

    def can_write(self, project: Project) -> bool:
        return self.writes and self.can_read(project)

    def needs_approval(self, project: Project) -> bool:
        return project.requires_approval and self.kind == ActorKind.AGENT and not self.approved

    def can_read_traces_of(self, person_id: int) -> bool:
        """Turns, events and checkpoints. Record an administrator's look in the journal."""
        return person_id == self.person_id or self.administers

    def projects(self) -> ProjectQuerySet:
        """Every project within reach: archived ones and the person's private one too."""
        if self.kind == ActorKind.SYSTEM:
            return Project.objects.all()
        reach = models.Q(owner=None)
        if self.project_ids is not None:
            reach &= models.Q(id__in=self.project_ids)
        if self.person_id is not None and self.reaches_private:
            reach |= models.Q(owner=self.person_id)
        return Project.objects.filter(reach)

    def visible(self, rows: Rows, project_field: str = "project") -> Rows:
        return rows.filter(**{f"{project_field}__in": self.projects()})

    def listed(self, rows: Rows) -> Rows:
        """Like `visible`, for a page of rows in the order of an index that spans projects.

        Asked for nearly every project by name, SQLite would fetch all their rows and sort them.
        Whoever reaches them all also gets the rows that have no project.
        """
        if not self.reaches_all_projects:
            return self.visible(rows)
        return rows.exclude(project__in=Project.objects.exclude(id__in=self.projects()))

    def require_read(self, project: Project) -> None:
        if not self.can_read(project):
            raise Forbidden(f"{self.name} cannot reach that project.")

    def require_write(self, project: Project) -> None:
        self.require_read(project)
        if not self.writes:
            raise Forbidden(f"{self.name} may read {project.slug} but not write to it.")
        if project.is_archived:
            raise project_archived(project)

    def require_own_traces(self, project: Project) -> None:
        """Whatever their role, people may delete what they said. Their agents may not."""
        self.require_read(project)
        if self.kind != ActorKind.PERSON:
            raise Forbidden("Only the person who said it may delete it, in the dashboard.")

    def require_curator(self, project: Project) -> None:
        self.require_read(project)
        if not self.curates:
            raise Forbidden("Only a curator or an administrator may do this.")

    def require_session_owner(self, project: Project, principal_id: str) -> None:
        """An agent changes only its own sessions; a curator changes any."""
        if self.principal_id == principal_id:
            self.require_write(project)
        else:
            self.require_curator(project)

    def require_administrator(self) -> None:
        if not self.administers:
            raise Forbidden("Only an administrator may do this.")

    def require_token_manager(self, owner_id: int) -> None:
        """People manage their own tokens and grants; administrators manage everybody's."""
        if self.kind == ActorKind.AGENT or not (self.administers or self.person_id == owner_id):
            raise Forbidden("Only its owner or an administrator may do this.")

    def require_repository_binder(self, project: Project) -> None:
        """A binding also sends other people's sessions to the project, so writing is not enough."""
        self.require_write(project)
        if not (self.curates or self.reaches_all_projects or self.creates_projects):
            raise Forbidden(
                "Binding a repository needs a token with scope `*`, or a curator in the admin.",
                code="admin_token_required",
            )

    def require_project_creator(self) -> None:
        if not (self.writes and self.creates_projects):
            raise Forbidden(
                "Creating a project needs the right to do so and, for an agent, scope `*`."
            )


def system_actor(name: str) -> Actor:
    """A sweep, or the operator at the server's own command line."""
    return Actor(name, ActorKind.SYSTEM, Role.ADMINISTRATOR, creates_projects=True)


def project_archived(project: Project) -> Forbidden:
    return Forbidden(f"Project {project.slug} is archived.", code="project_archived")
