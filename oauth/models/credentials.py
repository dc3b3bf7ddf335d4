import uuid
from dataclasses import replace

from django.conf import settings
from django.db import models

from memories import clock, limits
from memories.access import Actor
from memories.models import Project, UlidModel
from memories.policy import CREDENTIAL, Policy
from oauth.models.people import Principal


class Credential(UlidModel):
    """The rights that a person has lent to a program."""

    principal: "models.ForeignKey[Principal, Principal]"

    read_only = models.BooleanField(default=False)
    all_projects = models.BooleanField(default=False)
    projects = models.ManyToManyField(Project, blank=True, related_name="%(class)ss")
    reaches_private = models.BooleanField(
        default=True, editable=False, help_text="Reaches its person's private project."
    )

    expires_at = models.DateTimeField("expires", null=True, blank=True)
    revoked_at = models.DateTimeField("revoked", null=True, editable=False)
    last_used_at = models.DateTimeField("last used", null=True, editable=False)

    class Meta:
        abstract = True

    @staticmethod
    def states() -> dict[str, models.Q]:
        """What selects the rows that have each `state` now."""
        unrevoked, lapsed = models.Q(revoked_at=None), models.Q(expires_at__lte=clock.now())
        return {"active": unrevoked & ~lapsed, "expired": unrevoked & lapsed, "revoked": ~unrevoked}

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
        ids = None if self.all_projects else frozenset(p.id for p in self.projects.all())
        person = self.principal.person.as_actor()
        return self.principal.as_actor(
            person, ids, read_only=self.read_only, reaches_private=self.reaches_private
        )


class Token(Credential):
    """An API token. Only a digest of its secret is stored."""

    name = models.CharField(max_length=limits.NAME)
    principal = models.OneToOneField(Principal, models.PROTECT, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    imported_hash = models.CharField(
        max_length=200,
        blank=True,
        editable=False,
        help_text="An imported token's salted hash, until its first use gives it a digest.",
    )
    is_admin_token = models.BooleanField(
        default=False, editable=False, help_text="The one token that also signs in."
    )
    unattended = models.BooleanField(
        default=False, help_text="For CI and scripts: no rule is learned from its prompts."
    )
    deleted_at = models.DateTimeField("deleted", null=True, editable=False)

    policy = Policy(
        names="name", codes="digest imported_hash", not_exported=CREDENTIAL, undo="token"
    )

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

    def as_actor(self) -> Actor:
        return replace(super().as_actor(), attended=not self.unattended)


class Grant(Credential):
    """One approval of an OAuth client. Each refresh moves its expiry on.

    django-oauth-toolkit stores the code and the tokens that stem from it.
    """

    principal = models.ForeignKey(Principal, models.PROTECT, editable=False, related_name="grants")
    client = models.ForeignKey(
        settings.OAUTH2_PROVIDER_APPLICATION_MODEL,
        models.CASCADE,
        editable=False,
        related_name="approvals",
    )
    code_digest = models.CharField(max_length=64, unique=True, editable=False)
    token_family = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)

    policy = Policy(codes="code_digest", not_exported=CREDENTIAL, undo="grant")

    def __str__(self) -> str:
        return f"{self.principal} for {self.principal.person}"
