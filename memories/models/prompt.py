from django.db import models

from memories import limits
from memories.models.base import UlidModel
from memories.models.project import Project
from memories.policy import Policy


class PromptQuerySet(models.QuerySet["Prompt"]):
    def live(self) -> "PromptQuerySet":
        return self.filter(deleted_at=None)

    def newest_first(self) -> "PromptQuerySet":
        return self.order_by("-created_at", "-id")


class Prompt(UlidModel):
    """Reusable text in a project's library. Unlike a memory it has no review and no decay."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="prompts", db_index=False)
    session = models.ForeignKey(
        "sessions_app.Session", models.PROTECT, null=True, blank=True, related_name="prompts"
    )
    title = models.CharField(max_length=limits.TITLE)
    content = models.TextField()
    tags = models.JSONField(null=True, blank=True)
    actor_name = models.CharField("saved by", max_length=limits.NAME, blank=True)
    replaces = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="successors"
    )
    deleted_at = models.DateTimeField("deleted", null=True, blank=True)

    objects = PromptQuerySet.as_manager()

    policy = Policy(
        text="title content tags", names="actor_name", whole=True, not_exported=None, undo="prompt"
    )

    class Meta:
        indexes = [models.Index(fields=["project", "created_at", "id"], name="prompt_listing")]

    def __str__(self) -> str:
        return self.title
