from datetime import datetime

from django.db import models

from memories import clock, limits
from memories.ids import new_id
from memories.models import Confirmation, Memory, Project, Prompt, UlidModel
from memories.policy import Policy
from oauth.models import Principal
from sessions_app.models.notes import Checkpoint, Handoff
from sessions_app.models.traces import Turn

SESSION_ID = r"^[A-Za-z0-9_-]{8,128}$"  # What a host may bring.


class SessionQuerySet(models.QuerySet["Session"]):
    def live(self) -> "SessionQuerySet":
        return self.filter(deleted_at=None)

    def active(self) -> "SessionQuerySet":
        return self.live().filter(status=Session.Status.ACTIVE)

    def newest_first(self) -> "SessionQuerySet":
        return self.order_by("-started_at", "-id")

    def during(self, start: datetime, end: datetime) -> "SessionQuerySet":
        return self.filter(started_at__lt=end, last_activity_at__gte=start)

    def attributed(self) -> "SessionQuerySet":
        """With `author` and `branch` at hand."""
        latest = _branches_of(models.OuterRef("pk")).values("branch")[:1]
        return self.select_related("principal__person").annotate(
            latest_branch=models.Subquery(latest)
        )

    def with_work(self) -> "SessionQuerySet":
        """Those with something worth showing to another session."""
        return self.filter(_has_work())

    def not_empty(self) -> "SessionQuerySet":
        return self.filter(_has_work() | models.Q(summary__isnull=False))


def _branches_of(session: "Session | models.OuterRef") -> models.QuerySet[Turn]:
    return Turn.objects.filter(session=session).exclude(branch="").order_by("-started_at")


def _has_work() -> models.Q:
    session = models.OuterRef("pk")
    return (
        models.Q(summary_final=True)
        | models.Q(title_final=True)
        | models.Q(models.Exists(Memory.objects.filter(session=session)))
        | models.Q(models.Exists(Prompt.objects.live().filter(session=session)))
        | models.Q(models.Exists(Confirmation.objects.filter(session=session)))
        | models.Q(models.Exists(Turn.objects.filter(session=session)))
        | models.Q(models.Exists(Checkpoint.objects.filter(session=session)))
        | models.Q(models.Exists(Handoff.objects.filter(session=session)))
    )


class Session(models.Model):
    """One conversation of an agent. A host may bring its own id."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        ENDED = "ended"
        ABANDONED = "abandoned"

    id = models.CharField(primary_key=True, max_length=128, default=new_id, editable=False)
    principal = models.ForeignKey(
        Principal, models.PROTECT, related_name="sessions", db_index=False
    )
    project = models.ForeignKey(Project, models.PROTECT, related_name="sessions", db_index=False)
    agent = models.CharField(max_length=limits.NAME, default="unknown")
    description = models.TextField(null=True, blank=True)
    attended = models.BooleanField(
        default=True, help_text="False once a program, and not a person, has written its prompts."
    )
    kept_out = models.BooleanField(
        default=False, help_text="Its exchanges stay private, even if its person shares history."
    )

    # "Final" text was curated by the model; a host's raw text never overwrites it.
    title = models.CharField(max_length=limits.TITLE, null=True, blank=True)
    title_final = models.BooleanField(default=False)
    summary = models.TextField(null=True, blank=True)
    summary_final = models.BooleanField(default=False)

    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    started_at = models.DateTimeField("started", default=clock.now)
    last_activity_at = models.DateTimeField("last activity", default=clock.now)
    ended_at = models.DateTimeField("ended", null=True, blank=True)
    deleted_at = models.DateTimeField("deleted", null=True, blank=True)

    # What decides whether a plugin's turn report earns a reminder.
    last_summary_at = models.DateTimeField(null=True, editable=False)
    last_turn_report_at = models.DateTimeField(null=True, editable=False)
    last_work_at = models.DateTimeField(null=True, editable=False)
    last_nudge_at = models.DateTimeField(null=True, editable=False)

    objects = SessionQuerySet.as_manager()

    policy = Policy(
        text="title summary description",
        names="agent",
        not_exported=None,
        undo="session description summary",
    )

    class Meta:
        indexes = [
            models.Index(fields=["project", "started_at", "id"], name="session_listing"),
            models.Index(fields=["principal", "project", "status"], name="session_attribution"),
            models.Index(fields=["status", "last_activity_at"], name="session_staleness"),
        ]

    def __str__(self) -> str:
        return self.title or self.id

    @property
    def author(self) -> str:
        return self.principal.person.username

    @property
    def branch(self) -> str | None:
        """That of its latest turn. It costs a query, unless the session is `attributed`."""
        if hasattr(self, "latest_branch"):
            return self.latest_branch or None
        return _branches_of(self).values_list("branch", flat=True).first()

    @property
    def has_automatic_summary(self) -> bool:
        return not self.summary_final and (self.summary or "").startswith("## ")

    @property
    def is_active(self) -> bool:
        return self.status == self.Status.ACTIVE

    @property
    def is_open(self) -> bool:
        return self.is_active and self.deleted_at is None


class SummaryVersion(UlidModel):
    """A session's title and summary as they stood after one write."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="versions")
    title = models.CharField(max_length=limits.TITLE, null=True)
    title_final = models.BooleanField()
    summary = models.TextField(null=True)
    summary_final = models.BooleanField()
    actor_name = models.CharField("written by", max_length=limits.NAME)

    policy = Policy(
        text="title summary",
        names="actor_name",
        project="session__project",
        not_exported=None,
        undo="",
    )

    def __str__(self) -> str:
        return f"Version of {self.created_at:%Y-%m-%d %H:%M}"
