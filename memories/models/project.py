from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from memories import limits
from memories.ids import new_id
from memories.models.base import UlidModel
from memories.policy import WORKING_STATE, Policy

HISTORY_DAYS = 365


class ProjectQuerySet(models.QuerySet["Project"]):
    def live(self) -> "ProjectQuerySet":
        return self.filter(archived_at=None)

    def shared(self) -> "ProjectQuerySet":
        return self.filter(owner=None)


class Project(UlidModel):
    class Learning(models.TextChoices):
        VERIFIED = "verified", "Users' own rules and verified fixes go live; the rest waits"
        LIVE = "live", "All go live"
        INBOX = "inbox", "All wait in the inbox"
        OFF = "off", "Nothing is learned"

    slug = models.CharField(max_length=limits.SLUG, unique=True)
    display_name = models.CharField(max_length=limits.NAME, null=True, blank=True)
    is_default = models.BooleanField(default=False, editable=False)
    requires_approval = models.BooleanField(
        default=False, help_text="Agents' writes wait for a curator before they go live."
    )
    archived_at = models.DateTimeField("archived", null=True, editable=False)
    owner = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        editable=False,
        related_name="private_project",
        help_text="Set on a person's private project, which nobody else reaches.",
    )

    draws_on = models.ManyToManyField(
        "self",
        symmetrical=False,
        blank=True,
        related_name="drawn_on_by",
        help_text="Their memories are recalled here too, for those who may read them.",
    )

    # The capture policy, which binds every client.
    capture = models.BooleanField(
        default=True, help_text="Store prompts, tool calls and replies. Recall works either way."
    )
    retention_days = models.PositiveSmallIntegerField(
        "days to keep tool output",
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(limits.RETENTION_DAYS)],
    )
    history_days = models.PositiveSmallIntegerField(
        "days to keep prompts and replies",
        null=True,
        blank=True,
        default=HISTORY_DAYS,
        validators=[MinValueValidator(1), MaxValueValidator(limits.RETENTION_DAYS)],
        help_text="Left empty, they are kept as long as tool output.",
    )

    learning = models.CharField(
        "learned lessons", max_length=8, choices=Learning, default=Learning.VERIFIED
    )

    objects = ProjectQuerySet.as_manager()

    policy = Policy(names="slug display_name", not_exported=None, undo="project")

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=models.Q(is_default=True),
                name="one_default_project",
            ),
            models.CheckConstraint(
                condition=models.Q(is_default=False) | models.Q(archived_at=None),
                name="default_project_is_live",
            ),
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def is_archived(self) -> bool:
        return self.archived_at is not None

    @property
    def days_of_history(self) -> int:
        return self.history_days or self.retention_days


class ProjectCounter(models.Model):
    """Orders a project's writes, so that each process's search index can catch up with them.

    It has a row of its own because saving a stale `Project` must never move it back.
    """

    project = models.OneToOneField(
        Project, models.CASCADE, primary_key=True, related_name="counter"
    )
    revision = models.BigIntegerField(default=0)
    epoch = models.CharField(
        max_length=26, default=new_id, help_text="Replaced to make every index rebuild."
    )
    last_removal = models.BigIntegerField(default=0, help_text="The latest removal's revision.")
    last_forgotten = models.BigIntegerField(
        default=0, help_text="Removals up to this revision are no longer listed."
    )

    policy = Policy(codes="epoch", not_exported=WORKING_STATE, undo="")

    def __str__(self) -> str:
        return f"{self.project_id} at {self.revision}"
