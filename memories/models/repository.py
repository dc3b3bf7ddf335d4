from datetime import datetime

from django.conf import settings
from django.db import models

from memories import clock, limits
from memories.models.base import UlidModel
from memories.models.project import Project
from memories.policy import WORKING_STATE, Policy


class RepositoryBinding(UlidModel):
    """Sends a git repository's sessions to a project, wherever it is checked out."""

    fingerprint = models.CharField(max_length=64, help_text="The first-parent root commit.")
    project = models.ForeignKey(Project, models.PROTECT, related_name="repositories")
    remotes = models.JSONField(default=list, blank=True, help_text="Each as `host/path`.")
    created_by = models.CharField("bound by", max_length=limits.NAME)

    policy = Policy(
        names="remotes created_by", codes="fingerprint", not_exported=None, undo="repository"
    )

    class Meta:
        verbose_name = "repository"
        verbose_name_plural = "repositories"
        constraints = [
            models.UniqueConstraint(fields=["fingerprint", "project"], name="one_binding")
        ]

    def __str__(self) -> str:
        return str(self.remotes[0]) if self.remotes else self.fingerprint[:12]

    def fits(self, remotes: list[str]) -> bool:
        """False if the remotes show that to be another repository with the same first commit."""
        return not (self.remotes and remotes and set(self.remotes).isdisjoint(remotes))


class PendingRepositoryQuerySet(models.QuerySet["PendingRepository"]):
    def waiting(self) -> "PendingRepositoryQuerySet":
        return self.filter(discarded_at=None, last_seen_at__gte=_oldest_sighting())

    def discarded(self) -> "PendingRepositoryQuerySet":
        return self.exclude(discarded_at=None)

    def lapsed(self) -> "PendingRepositoryQuerySet":
        return self.filter(discarded_at=None, last_seen_at__lt=_oldest_sighting())


def _oldest_sighting() -> datetime:
    return clock.now() - settings.REPO_PENDING_TTL


class PendingRepository(UlidModel):
    """A repository that an agent worked in, and that waits for a person's decision."""

    class Kind(models.TextChoices):
        UNBOUND = "unbound", "Not bound"
        UNKNOWN_REMOTE = "unknown_remote", "Bound, but seen with other remotes"
        SUGGESTION = "suggestion", "Names a project in its .rembric"

    fingerprint = models.CharField(max_length=64)
    kind = models.CharField(max_length=16, choices=Kind)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    remotes = models.JSONField(default=list)
    root_name = models.CharField("folder", max_length=limits.FOLDER_NAME, blank=True)
    opened_by = models.ForeignKey("oauth.Principal", models.SET_NULL, null=True, related_name="+")
    seen_by = models.ManyToManyField("oauth.Principal", related_name="+")
    last_seen_at = models.DateTimeField("last seen", default=clock.now)
    discarded_at = models.DateTimeField("discarded", null=True)

    objects = PendingRepositoryQuerySet.as_manager()

    policy = Policy(
        names="remotes root_name",
        codes="fingerprint",
        not_exported=WORKING_STATE,
        undo="pending_repository",
    )

    class Meta:
        verbose_name_plural = "pending repositories"
        constraints = [
            models.UniqueConstraint(
                fields=["fingerprint", "kind", "project"], name="one_pending_repository"
            ),
            models.UniqueConstraint(
                fields=["fingerprint", "kind"],
                condition=models.Q(project=None),
                name="one_unbound_repository",
            ),
        ]

    def __str__(self) -> str:
        return str(self.remotes[0]) if self.remotes else self.root_name or self.fingerprint[:12]
