from django.db import models

from memories import clock, limits
from memories.models import Project, UlidModel
from oauth.models import Principal
from sessions_app.models import Session


class Connection(UlidModel):
    """What one MCP client has chosen since its handshake. Its id is the `Mcp-Session-Id`."""

    class Source(models.TextChoices):
        TOOL = "tool-explicit"
        ROOTS = "roots"

    class Roots(models.TextChoices):
        UNSUPPORTED = "unsupported"
        WANTED = "wanted"
        CHANGED = "changed"
        ANSWERED = "answered"

    principal = models.ForeignKey(Principal, models.CASCADE, related_name="+")
    client_name = models.CharField(max_length=limits.NAME, blank=True)
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    source = models.CharField(max_length=16, choices=Source, blank=True)
    pinned_session = models.ForeignKey(Session, models.SET_NULL, null=True, related_name="+")
    roots = models.CharField(max_length=16, choices=Roots, default=Roots.UNSUPPORTED)
    roots_asked_at = models.DateTimeField(null=True)
    suggested_slug = models.CharField(max_length=limits.SLUG, blank=True)
    last_used_at = models.DateTimeField(default=clock.now, db_index=True)

    def __str__(self) -> str:
        return self.client_name or self.id
