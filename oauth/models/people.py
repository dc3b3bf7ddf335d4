from typing import ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db import models
from django.utils.module_loading import import_string

from memories import clock, limits
from memories.access import Actor, ActorKind, Role
from memories.models import Project, UlidModel
from memories.policy import CREDENTIAL, Policy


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
    shares_summaries = models.BooleanField(
        default=True, help_text="The project reads the automatic summaries of their sessions."
    )
    is_active = models.BooleanField("active", default=True)
    created_at = models.DateTimeField("created", default=clock.now, editable=False)

    USERNAME_FIELD = "username"

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    policy = Policy(
        names="username",
        codes="password",
        not_exported="records name people by username; the rest is a password and rights",
        undo="person",
    )

    class Meta:
        verbose_name_plural = "people"

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR

    @property
    def can_sign_in(self) -> bool:
        """Without the admin token. It may cost a query."""
        if settings.PASSWORDS and self.has_usable_password():
            return self.is_active
        known = Identity.objects.filter(person=self, issuer=settings.OIDC_ISSUER)
        return self.is_active and known.exclude(subject=None).exists()

    def as_actor(self, project_ids: frozenset[str] | None = None) -> Actor:
        """Costs a query for a limited person, unless it is given the ids of their `projects`."""
        if self.all_projects or self.is_administrator:
            project_ids = None
        elif project_ids is None:
            project_ids = frozenset(self.projects.order_by().values_list("id", flat=True))
        return Actor(
            name=self.username,
            kind=ActorKind.PERSON,
            role=Role(self.role),
            person_id=self.pk,
            project_ids=project_ids,
            creates_projects=self.can_create_projects or self.is_administrator,
        )


class Principal(UlidModel):
    """A program acting for a person. It owns sessions, and outlives any one secret.

    It stands for a token across its rotations, or for a person and an OAuth client.
    """

    person = models.ForeignKey(Person, models.PROTECT, related_name="principals")
    name = models.CharField(max_length=limits.NAME)
    client_id = models.CharField(max_length=255, null=True, editable=False)

    policy = Policy(names="name", codes="client_id", not_exported=None, undo="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["person", "client_id"], name="one_principal_per_client")
        ]

    def __str__(self) -> str:
        return self.name

    def as_actor(
        self,
        person: Actor,
        project_ids: frozenset[str] | None,
        *,
        read_only: bool,
        reaches_private: bool,
        attended: bool = True,
    ) -> Actor:
        """The agent that holds these rights, cut down to what its person may do today."""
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
            reaches_private=reaches_private,
            via_oauth=self.client_id is not None,
            attended=attended,
        )


class Identity(models.Model):
    """Who a person is to the single sign-on provider."""

    person = models.OneToOneField(Person, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=255, blank=True)
    subject = models.CharField(max_length=255, null=True)
    awaited_email = models.EmailField(
        null=True,
        unique=True,
        help_text="Until their first sign-in, the address that it will have.",
    )

    policy = Policy(names="awaited_email", codes="issuer subject", not_exported=CREDENTIAL, undo="")

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]

    def __str__(self) -> str:
        return self.subject or self.awaited_email or ""


class SignIn(AbstractBaseSession):
    """A browser's Django session. It names its person, so that their sign-ins can be ended."""

    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="sign_ins")
    with_admin_token = models.BooleanField(default=False)

    policy = Policy(codes="session_key session_data", not_exported=CREDENTIAL, undo="")

    class Meta:
        verbose_name = "sign-in"

    @classmethod
    def get_session_store_class(cls) -> type[SessionBase]:
        store: type[SessionBase] = import_string("oauth.session_store.SessionStore")
        return store
