"""Text that is kept for the work in hand, and is no memory: pins, handoffs and checkpoints."""

from django.conf import settings
from django.db import models

from memories import limits
from memories.models import Project, UlidModel
from memories.policy import Policy
from sessions_app.models.traces import Event


class Pin(UlidModel):
    """One line that goes before every prompt in its scope until it is cleared."""

    class Scope(models.TextChoices):
        PROJECT = "project"
        BRANCH = "branch"
        CONVERSATION = "conversation"

    project = models.ForeignKey(Project, models.PROTECT, related_name="pins", db_index=False)
    text = models.CharField(max_length=limits.PIN_TEXT)
    scope = models.CharField(max_length=16, choices=Scope, default=Scope.PROJECT)
    branch = models.CharField(max_length=limits.BRANCH, blank=True)
    # No foreign key: the session's first events may still be in the client's spool.
    conversation = models.CharField(max_length=128, blank=True, help_text="A session's id.")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    actor_name = models.CharField("pinned by", max_length=limits.NAME)
    cleared_at = models.DateTimeField("cleared", null=True, blank=True)

    policy = Policy(
        text="text branch", names="actor_name", codes="conversation", not_exported=None, undo="pin"
    )

    class Meta:
        indexes = [models.Index(fields=["project", "cleared_at"], name="pin_standing")]

    def __str__(self) -> str:
        return self.text


class Handoff(UlidModel):
    """A note for another session or agent in the project. It is open until it is answered."""

    class Action(models.TextChoices):
        CONTINUE = "continue"
        REVIEW = "review"
        APPROVE = "approve"
        EXECUTE = "execute"

    class Verdict(models.TextChoices):
        ACKNOWLEDGE = "acknowledge"
        APPROVE = "approve"
        REQUEST_CHANGES = "request_changes", "Request changes"
        BLOCK = "block"
        WITHDRAWN = "withdrawn"

    ANSWERS = tuple(Verdict.values[:-1])

    project = models.ForeignKey(Project, models.PROTECT, related_name="handoffs", db_index=False)
    session = models.ForeignKey(
        "sessions_app.Session", models.SET_NULL, null=True, related_name="handoffs"
    )
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    actor_name = models.CharField("left by", max_length=limits.NAME)
    to = models.CharField(
        max_length=limits.NAME, blank=True, help_text="An agent or a person; blank for anybody."
    )
    action = models.CharField(max_length=16, choices=Action, default=Action.CONTINUE)
    content = models.TextField()

    verdict = models.CharField(max_length=16, choices=Verdict, blank=True)
    comments = models.TextField(blank=True)
    answered_by = models.CharField(max_length=limits.NAME, blank=True)
    answered_at = models.DateTimeField("answered", null=True, blank=True)

    policy = Policy(
        text="content comments to",
        names="actor_name answered_by",
        not_exported=None,
        undo="handoff",
    )

    class Meta:
        indexes = [models.Index(fields=["project", "answered_at"], name="handoff_open")]

    def __str__(self) -> str:
        return f"Handoff of {self.created_at:%Y-%m-%d %H:%M}"


class Checkpoint(UlidModel):
    """Where a session's work stood. One that came from an event goes when the event does."""

    class Trigger(models.TextChoices):
        MANUAL = "manual"
        COMPACTION = "compaction"
        SUMMARY = "summary"
        PRIVATE_SUMMARY = "private_summary"

    project = models.ForeignKey(Project, models.PROTECT, related_name="checkpoints")
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    session = models.ForeignKey(
        "sessions_app.Session", models.CASCADE, null=True, related_name="checkpoints"
    )
    event = models.OneToOneField(Event, models.CASCADE, null=True, related_name="checkpoint")
    trigger = models.CharField(max_length=16, choices=Trigger, default=Trigger.MANUAL)
    label = models.CharField(max_length=limits.TITLE, blank=True)
    text = models.TextField()

    policy = Policy(text="label text", not_exported=None, undo="")

    class Meta:
        indexes = [models.Index(fields=["person", "project", "created_at"], name="checkpoint_own")]

    def __str__(self) -> str:
        return self.label or f"Checkpoint of {self.created_at:%Y-%m-%d %H:%M}"
