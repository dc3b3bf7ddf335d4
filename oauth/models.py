from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models

from memories import clock, limits
from memories.access import Actor, ActorKind, Role
from memories.models import Project, UlidModel


class Person(AbstractBaseUser):
    username = models.CharField(
        max_length=limits.NAME, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    all_projects = models.BooleanField(
        default=False, help_text="Reaches every shared project, as administrators always do."
    )
    projects = models.ManyToManyField(Project, blank=True, related_name="people")
    can_create_projects = models.BooleanField(default=False)
    is_active = models.BooleanField("active", default=True)
    created_at = models.DateTimeField("created", default=clock.now, editable=False)

    USERNAME_FIELD = "username"

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    class Meta:
        verbose_name_plural = "people"

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR

    def as_actor(self) -> Actor:
        """Costs a query for a person who is limited to some projects."""
        unlimited = self.all_projects or self.is_administrator
        return Actor(
            name=self.username,
            kind=ActorKind.PERSON,
            role=Role(self.role),
            person_id=self.pk,
            project_ids=None if unlimited else _ids(self.projects.all()),
            creates_projects=self.can_create_projects or self.is_administrator,
        )


class Principal(UlidModel):
    """A program acting for a person. It owns sessions, and outlives any one secret.

    It stands for a token across its rotations, or for a person and an OAuth client.
    """

    person = models.ForeignKey(Person, models.PROTECT, related_name="principals")
    name = models.CharField(max_length=limits.NAME)
    client_id = models.CharField(max_length=255, null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "client_id"], name="one_principal_per_client")
        ]

    def __str__(self) -> str:
        return self.name

    def as_actor(self, project_ids: frozenset[str] | None, *, read_only: bool) -> Actor:
        """The agent that holds these rights, cut down to what its person may do today."""
        person = self.person.as_actor()
        reach = person.project_ids if project_ids is None else project_ids
        if reach is not None and person.project_ids is not None:
            reach &= person.project_ids
        return Actor(
            name=self.name,
            kind=ActorKind.AGENT,
            role=person.role,
            person_id=person.person_id,
            principal_id=self.id,
            project_ids=reach,
            read_only=read_only,
            creates_projects=person.creates_projects and project_ids is None,
        )


class Token(UlidModel):
    """An API token. Only a digest of its secret is stored."""

    name = models.CharField(max_length=limits.NAME, unique=True)
    principal = models.OneToOneField(Principal, models.PROTECT, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    is_admin_token = models.BooleanField(
        default=False, editable=False, help_text="The one token that also signs in."
    )

    read_only = models.BooleanField(default=False)
    all_projects = models.BooleanField(default=False)
    projects = models.ManyToManyField(Project, blank=True, related_name="tokens")

    expires_at = models.DateTimeField("expires", null=True, blank=True)
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)
    deleted_at = models.DateTimeField("deleted", null=True, editable=False)
    last_used_at = models.DateTimeField("last used", null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["is_admin_token"],
                condition=models.Q(is_admin_token=True),
                name="one_admin_token",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        if self.revoked_at is not None:
            return "revoked"
        if self.expires_at is not None and self.expires_at <= clock.now():
            return "expired"
        return "active"

    @property
    def scope(self) -> str:
        """One of the six scopes. Costs a query unless `projects` is prefetched."""
        prefix = "read:" if self.read_only else ""
        if self.all_projects:
            return f"{prefix}*"
        ids = [project.id for project in self.projects.all()]
        return f"{prefix}project:{ids[0]}" if len(ids) == 1 else f"{prefix}projects"

    def as_actor(self) -> Actor:
        project_ids = None if self.all_projects else _ids(self.projects.all())
        return self.principal.as_actor(project_ids, read_only=self.read_only)


def _ids(projects: models.QuerySet[Project]) -> frozenset[str]:
    return frozenset(projects.order_by().values_list("id", flat=True))
