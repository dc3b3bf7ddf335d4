"""History: what was said and committed. Entries and passages are derived, and can be made again."""

from django.conf import settings
from django.db import models

from memories import limits
from memories.models import Indexed, Project, UlidModel
from memories.policy import DERIVED, Policy
from sessions_app.models.notes import Checkpoint, Handoff


class Commit(UlidModel):
    """A commit's message and paths, never its diff. It stays for as long as git would keep it."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="commits", db_index=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="Its sender, where agents' text needs approval. Then nobody else sees it.",
    )
    fingerprint = models.CharField(
        max_length=32, help_text="Of its author, date and subject, which a rebase keeps."
    )
    sha = models.CharField(max_length=64)
    author = models.CharField(max_length=limits.NAME)
    authored_at = models.DateTimeField("authored")
    subject = models.TextField()
    body = models.TextField(blank=True)
    paths = models.JSONField(default=list)

    policy = Policy(
        text="author subject body paths", codes="fingerprint sha", not_exported=None, undo=""
    )

    class Meta:
        indexes = [models.Index(fields=["project", "fingerprint"], name="commit_duplicates")]

    def __str__(self) -> str:
        return self.subject

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{self.body}".strip()


class HistoryEntry(UlidModel):
    """One thing that history can find. It has its source's id; an exchange has its first turn's."""

    class Kind(models.TextChoices):
        EXCHANGE = "exchange"
        SUMMARY = "summary"
        CHECKPOINT = "checkpoint"
        HANDOFF = "handoff"
        COMMIT = "commit"

    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="The only person who finds it. Without one, it is the project's.",
    )
    shared_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Its owner again, once they stop sharing it.",
    )
    kind = models.CharField(max_length=16, choices=Kind)
    session = models.ForeignKey(
        "sessions_app.Session", models.CASCADE, null=True, related_name="history", db_index=False
    )
    checkpoint = models.OneToOneField(Checkpoint, models.CASCADE, null=True, related_name="entry")
    handoff = models.OneToOneField(Handoff, models.CASCADE, null=True, related_name="entry")
    commit = models.OneToOneField(Commit, models.CASCADE, null=True, related_name="entry")

    occurred_at = models.DateTimeField("occurred")
    author = models.CharField(max_length=limits.NAME)
    agent = models.CharField(max_length=limits.NAME, blank=True)
    branch = models.CharField(max_length=limits.BRANCH, blank=True)
    origin = models.CharField(max_length=16, blank=True, help_text="Who wrote its prompt.")
    is_automatic = models.BooleanField(
        default=False, help_text="A summary that nobody wrote, or a scripted run's exchange."
    )
    files = models.JSONField(default=list, help_text="Those that it changed.")
    revision = models.BigIntegerField(help_text="The project's counter when it last changed.")

    policy = Policy(
        text="author branch files", names="agent", codes="origin", not_exported=DERIVED, undo=""
    )

    class Meta:
        verbose_name_plural = "history entries"
        indexes = [
            models.Index(fields=["project", "owner", "revision"], name="history_catch_up"),
            models.Index(fields=["session", "kind", "occurred_at"], name="history_in_session"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} of {self.occurred_at:%Y-%m-%d %H:%M}"

    @property
    def person_id(self) -> int | None:
        """Whose it is, shared or not. What has always been the project's is nobody's."""
        return self.owner_id or self.shared_by_id


class Passage(Indexed):
    """A stretch of an entry's text, short enough for the model to read and for a reply to quote."""

    class Role(models.TextChoices):
        PROMPT = "prompt"
        REPLY = "reply"
        ERROR = "error"
        FILES = "files"
        TEXT = "text"

    entry = models.ForeignKey(HistoryEntry, models.CASCADE, related_name="passages")
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=8, choices=Role)
    text = models.TextField(blank=True)

    policy = Policy(
        text="text", codes="model", project="entry__project", not_exported=DERIVED, undo=""
    )

    class Meta:
        indexes = [models.Index(fields=["model", "id"], name="passage_backlog")]

    def __str__(self) -> str:
        return f"Passage {self.position} of {self.entry_id}"
