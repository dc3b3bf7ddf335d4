from django.conf import settings
from django.db import models

from memories.models import Project, UlidModel
from memories.policy import Policy


class Sharing(UlidModel):
    """A person's consent that a project's people find their exchanges."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sharings", db_index=False)
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    since = models.DateTimeField(null=True, help_text="Earlier ones stay private. Empty for all.")

    policy = Policy(not_exported="consent holds for the people of one server", undo="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "person"], name="one_sharing_per_person")
        ]

    def __str__(self) -> str:
        return f"Shared since {self.since:%Y-%m-%d}" if self.since else "Shared wholly"
