from django.db import models

from memories import clock, limits
from memories.access import Role
from memories.models import Project, UlidModel
from memories.policy import CREDENTIAL, Policy
from oauth.models.people import Person


class Invitation(UlidModel):
    """A link on which one person, once, chooses a password. Only its key's digest is stored."""

    digest = models.CharField(max_length=64, unique=True)
    made_by = models.ForeignKey(
        Person, models.CASCADE, null=True, related_name="+", help_text="Empty for the operator."
    )
    resets = models.ForeignKey(
        Person, models.CASCADE, null=True, related_name="+", help_text="Empty for a new person."
    )
    label = models.CharField("for", max_length=limits.NAME, blank=True)

    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    all_projects = models.BooleanField(default=False)
    projects = models.ManyToManyField(Project, blank=True, related_name="+")
    can_create_projects = models.BooleanField(default=False)

    expires_at = models.DateTimeField("expires")
    used_at = models.DateTimeField("used", null=True)
    revoked_at = models.DateTimeField("revoked", null=True)

    policy = Policy(names="label", codes="digest", not_exported=CREDENTIAL, undo="invitation")

    def __str__(self) -> str:
        kind = "Reset link" if self.resets_id else "Invitation"
        return f"{kind} for {self.label}" if self.label else kind

    @property
    def state(self) -> str:
        if self.used_at:
            return "used"
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at <= clock.now() else "active"
