from django.conf import settings
from django.db import models

from memories import limits
from memories.action_labels import action_label
from memories.models.base import UlidModel
from memories.models.project import Project
from memories.policy import Policy


class SweepRun(UlidModel):
    """One consolidation of one project, or of the whole server when `project` is empty."""

    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="sweep_runs")
    finished_at = models.DateTimeField("finished", null=True)
    counts = models.JSONField(default=dict)

    policy = Policy(codes="counts", not_exported=None, undo="")

    def __str__(self) -> str:
        return f"Sweep of {self.created_at:%Y-%m-%d %H:%M}"


class JournalEntry(UlidModel):
    """Who did what, when and why. It holds ids and states, never the text of a memory."""

    project = models.ForeignKey(
        Project, models.PROTECT, null=True, related_name="journal", db_index=False
    )
    action = models.CharField(max_length=40)
    reason = models.TextField(blank=True)
    actor_name = models.CharField("actor", max_length=limits.NAME)
    actor_kind = models.CharField(max_length=16)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    run = models.ForeignKey(SweepRun, models.PROTECT, null=True, related_name="entries")
    undoable = models.BooleanField(default=True)
    undone_by = models.OneToOneField("self", models.PROTECT, null=True, related_name="undoes")

    policy = Policy(
        text="reason",
        names="actor_name",
        codes="action actor_kind",
        project=None,
        not_exported=None,
        undo="",
    )

    subject = subject_url = ""  # Never stored. A page that lists entries looks them up.

    class Meta:
        verbose_name_plural = "journal"
        indexes = [
            models.Index(fields=["project", "created_at"], name="journal_listing"),
            models.Index(fields=["created_at", "id"], name="journal_newest"),
        ]

    def __str__(self) -> str:
        return f"{self.actor_name} {action_label(self.action)}"

    @property
    def label(self) -> str:
        words = action_label(self.action, self.subject)
        return words[0].upper() + words[1:]


class Change(models.Model):
    """What one journal entry did to one row. An empty `before` means that it made the row."""

    entry = models.ForeignKey(JournalEntry, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=24)
    subject_id = models.CharField(max_length=128, db_index=True)
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)

    policy = Policy(codes="kind subject_id before after", not_exported=None, undo="")

    def __str__(self) -> str:
        return f"{self.kind} {self.subject_id}"
