from datetime import timedelta

from django.db import models

from memories import clock, limits
from memories.models import JournalEntry, Project, UlidModel
from memories.policy import WORKING_STATE, Policy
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

    policy = Policy(names="client_name suggested_slug", not_exported=WORKING_STATE, undo="")

    def __str__(self) -> str:
        return self.client_name or self.id


class Import(UlidModel):
    """One source's way in, however often it was interrupted."""

    class State(models.TextChoices):
        UPLOADED = "uploaded", "Waiting for you"
        RUNNING = "running"
        STOPPED = "stopped"
        FINISHED = "finished"
        UNDOING = "undoing", "Being undone"
        UNDONE = "undone"

    SILENCE = timedelta(minutes=1)  # After it, whatever ran the import is taken to have died.

    name = models.CharField("source", max_length=limits.FOLDER_NAME)
    format = models.CharField(max_length=limits.NAME)
    actor_name = models.CharField("imported by", max_length=limits.NAME)
    fingerprint = models.CharField(
        max_length=64, blank=True, help_text="Of the path and the choices. A new run resumes by it."
    )
    choices = models.JSONField(default=dict, help_text="Of an upload: its preview, as last sent.")

    state = models.CharField(max_length=16, choices=State, default=State.UPLOADED)
    heard_at = models.DateTimeField(default=clock.now)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    entry = models.OneToOneField(JournalEntry, models.PROTECT, null=True, related_name="+")
    kept = models.PositiveBigIntegerField(default=0, help_text="Rows that an undo had to leave.")

    policy = Policy(
        text="name choices report error",
        names="actor_name",
        codes="format fingerprint",
        project=None,
        not_exported=WORKING_STATE,
        undo="import sync",
    )

    def __str__(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING and clock.now() - self.heard_at < self.SILENCE

    @property
    def is_undone(self) -> bool:
        return self.state in (self.State.UNDOING, self.State.UNDONE)


class UploadPiece(models.Model):
    """Part of a file that waits to be imported. It is not redacted, so backups leave it out."""

    job = models.ForeignKey(Import, models.CASCADE, related_name="pieces")
    content = models.BinaryField()

    policy = Policy(not_exported=WORKING_STATE, undo="")

    def __str__(self) -> str:
        return f"Piece {self.pk} of {self.job_id}"


class ImportedRow(models.Model):
    """A row that an import made, and that its undo removes."""

    job = models.ForeignKey(Import, models.CASCADE, related_name="rows", db_index=False)
    kind = models.CharField(max_length=16)
    key = models.CharField(max_length=128)

    policy = Policy(codes="kind key", not_exported=WORKING_STATE, undo="")

    class Meta:
        indexes = [models.Index(fields=["job", "kind", "id"], name="imported_row_undo")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
