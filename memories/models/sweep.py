from django.db import models

from memories.policy import WORKING_STATE, Policy


class SweepState(models.Model):
    """When a sweep runs next, who is running it, and how it last went."""

    name = models.CharField(primary_key=True, max_length=64)
    due_at = models.DateTimeField("due")
    lease = models.CharField(max_length=26, blank=True)
    leased_until = models.DateTimeField(null=True)
    woken = models.BooleanField(default=False, help_text="New work came during the current run.")
    started_at = models.DateTimeField("last started", null=True)
    succeeded_at = models.DateTimeField("last succeeded", null=True)
    failures = models.PositiveIntegerField("failures in a row", default=0)
    error = models.CharField(max_length=100, blank=True)

    policy = Policy(
        text="error", codes="name lease", project=None, not_exported=WORKING_STATE, undo=""
    )

    def __str__(self) -> str:
        return self.name
