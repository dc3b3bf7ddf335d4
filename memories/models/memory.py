from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import connection, models
from django.db.models.expressions import RawSQL

from memories import clock, limits
from memories.lib import globs
from memories.models.base import UlidModel
from memories.models.project import Project
from memories.policy import Policy


class ShelfLife(NamedTuple):
    review: timedelta | None
    decay: timedelta


SHELF_LIVES = {
    "user": ShelfLife(review=timedelta(days=360), decay=timedelta(days=730)),
    "feedback": ShelfLife(review=timedelta(days=180), decay=timedelta(days=365)),
    "project": ShelfLife(review=timedelta(days=90), decay=timedelta(days=180)),
    "procedural": ShelfLife(review=timedelta(days=60), decay=timedelta(days=120)),
    "reference": ShelfLife(review=None, decay=timedelta(days=3650)),
}

RULE_TYPES = ("user", "feedback")


def loader_names(agent: str, machine: str) -> list[str]:
    """A host loads a repository's rule file anywhere, and its own memory file on one machine."""
    return [agent, f"{agent}@{machine}"] if agent else []


class MemoryQuerySet(models.QuerySet["Memory"]):
    def active(self) -> "MemoryQuerySet":
        return self.filter(status=Memory.Status.ACTIVE)

    def pinned(self) -> "MemoryQuerySet":
        return self.active().filter(pinned_at__isnull=False)

    def standing_rules(self) -> "MemoryQuerySet":
        return self.active().filter(type__in=RULE_TYPES)

    def needing_review(self) -> "MemoryQuerySet":
        return self.active().filter(review_after__lte=clock.now())

    def tagged(self, tag: str) -> "MemoryQuerySet":
        if connection.features.supports_json_field_contains:
            return self.filter(tags__contains=[tag])
        sql = "EXISTS (SELECT 1 FROM json_each(tags) WHERE value = %s)"
        return self.filter(RawSQL(sql, [tag], models.BooleanField()))

    def fresh(self) -> "MemoryQuerySet":
        return self.active().exclude(review_after__lte=clock.now())

    def newest_first(self) -> "MemoryQuerySet":
        return self.order_by("-created_at", "-id")


class Memory(UlidModel):
    """One fact. Its text never changes: a correction is a new memory that replaces it."""

    class Type(models.TextChoices):
        USER = "user"
        FEEDBACK = "feedback"
        PROJECT = "project"
        REFERENCE = "reference"
        PROCEDURAL = "procedural"

    class Status(models.TextChoices):
        ACTIVE = "active"
        SUPERSEDED = "superseded"
        ARCHIVED = "archived"

    # Fixed at insert.
    project = models.ForeignKey(Project, models.PROTECT, related_name="memories", db_index=False)
    type = models.CharField(max_length=16, choices=Type)
    title = models.CharField(max_length=limits.TITLE)
    content = models.TextField()
    tags = models.JSONField(default=list, blank=True)
    topic_key = models.CharField(max_length=limits.TOPIC_KEY, null=True, blank=True)
    occurred_at = models.DateTimeField(
        "occurred", null=True, blank=True, help_text="When the fact dates from, if not its save."
    )
    digest = models.CharField(
        max_length=32, editable=False, help_text="Of type, title, content and topic key."
    )

    # Where it holds.
    paths = models.JSONField(
        default=list, blank=True, help_text="Patterns of the files that it is about. Empty for all."
    )
    branch = models.CharField(
        max_length=limits.BRANCH, blank=True, help_text="The one on which it holds. Empty for all."
    )
    loaded_by = models.JSONField(
        default=list, blank=True, help_text="Hosts that read its file, and are not given it again."
    )
    only_in = models.ForeignKey(
        Project,
        models.PROTECT,
        null=True,
        editable=False,
        related_name="+",
        db_index=False,
        help_text="For a private memory: the one project in which it is recalled.",
    )

    # Provenance.
    session = models.ForeignKey(
        "sessions_app.Session",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="memories",
        db_index=False,
    )
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    actor_name = models.CharField("saved by", max_length=limits.NAME, blank=True)
    agent = models.CharField(max_length=limits.NAME, blank=True)
    source = models.CharField("from the file", max_length=limits.SOURCE, blank=True, editable=False)

    # State.
    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    replaces = models.ManyToManyField(
        "self", symmetrical=False, related_name="successors", blank=True
    )
    last_seen_at = models.DateTimeField("last seen", default=clock.now)
    pinned_at = models.DateTimeField(
        "pinned", null=True, editable=False, help_text="Counts only while the memory is active."
    )
    revision = models.BigIntegerField(
        editable=False, help_text="The project's counter at the last write that search must see."
    )

    usefulness = models.FloatField(
        default=0, editable=False, help_text="From -1 to 1: how its recalls have turned out."
    )

    # An affirmation clears these four.
    shelved_at = models.DateTimeField(
        "shelved", null=True, editable=False, help_text="Not injected, for want of use."
    )
    stale_at = models.DateTimeField(
        "stale", null=True, editable=False, help_text="A file that it cites is gone."
    )
    file_marks = models.JSONField(
        default=list, editable=False, help_text="Cached from its citations, for recall."
    )
    files_noted = models.BooleanField(
        default=False, editable=False, help_text="Its citations have been made."
    )

    # Cached from the confirmations.
    confirmation_count = models.PositiveIntegerField("confirmations", default=0, editable=False)
    affirmed_at = models.DateTimeField("affirmed", null=True, editable=False)
    refuted_at = models.DateTimeField(
        "refuted", null=True, editable=False, help_text="Cleared by a later affirmation."
    )
    review_after = models.DateTimeField(null=True, editable=False)

    entities_version = models.PositiveSmallIntegerField(
        default=0, editable=False, help_text="The patterns that its entities were found with."
    )

    objects = MemoryQuerySet.as_manager()

    policy = Policy(
        text="title content tags topic_key file_marks paths branch loaded_by source",
        names="actor_name agent",
        codes="digest",
        whole=True,
        not_exported=None,
        undo="memory memory_copy memory_pin topic_key",
    )

    class Meta:
        verbose_name_plural = "memories"
        constraints = [
            models.UniqueConstraint(
                fields=["project", "topic_key"],
                condition=models.Q(status="active", topic_key__isnull=False),
                name="one_active_memory_per_topic",
            ),
            models.CheckConstraint(
                condition=models.Q(usefulness__range=(-1, 1)), name="usefulness_is_bounded"
            ),
        ]
        indexes = [
            models.Index(fields=["project", "created_at", "id"], name="memory_listing"),
            models.Index(fields=["project", "status", "created_at", "id"], name="memory_by_status"),
            # Without it, PostgreSQL sorts every row to list several projects together.
            models.Index(fields=["created_at", "id"], name="memory_newest"),
            models.Index(fields=["project", "entities_version"], name="memory_unscanned"),
            models.Index(
                fields=["project", "status", "refuted_at"],
                condition=models.Q(refuted_at__isnull=False),
                name="memory_refuted",
            ),
            models.Index(fields=["project", "revision"], name="memory_catch_up"),
            models.Index(fields=["agent"], name="memory_by_agent"),
            models.Index(fields=["actor_name"], name="memory_by_actor"),
            models.Index(fields=["project", "digest"], name="memory_duplicates"),
            models.Index(fields=["project", "topic_key"], name="memory_topic"),
            models.Index(fields=["project", "status", "last_seen_at"], name="memory_last_seen"),
            models.Index(fields=["project", "status", "review_after"], name="memory_review"),
            models.Index(fields=["session", "created_at", "id"], name="memory_timeline"),
            models.Index(fields=["project", "status", "type", "created_at"], name="memory_rules"),
            models.Index(
                fields=["project", "status", "created_at", "id"],
                condition=~models.Q(paths=[]),
                name="memory_for_paths",
            ),
            models.Index(
                fields=["project", "status", "branch"],
                condition=~models.Q(branch=""),
                name="memory_for_branch",
            ),
            models.Index(fields=["project", "source"], name="memory_by_source"),
            models.Index(
                fields=["project", "status", "pinned_at"],
                condition=models.Q(pinned_at__isnull=False),
                name="memory_pins",
            ),
            models.Index(
                fields=["project", "created_at"],
                condition=models.Q(files_noted=False),
                name="memory_files_backlog",
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_active(self) -> bool:
        return self.status == self.Status.ACTIVE

    @property
    def is_pinned(self) -> bool:
        return self.is_active and self.pinned_at is not None

    @property
    def review_baseline(self) -> datetime:
        return max(self.created_at, self.affirmed_at or self.created_at)

    @property
    def needs_review(self) -> bool:
        return self.is_active and self.review_after is not None and self.review_after <= clock.now()

    @property
    def review_escalated(self) -> bool:
        interval = SHELF_LIVES[self.type].review
        return interval is not None and self.review_baseline + 3 * interval <= clock.now()

    @property
    def reach_in_words(self) -> str:
        parts = (
            self.paths and f"for {', '.join(self.paths)}",
            self.branch and f"on the branch {self.branch}",
            self.loaded_by and f"not to hosts that load its file ({', '.join(self.loaded_by)})",
        )
        return "; ".join(filter(None, parts))

    def holds_for(
        self,
        *,
        branch: str = "",
        files: Iterable[str] | None = None,
        agent: str = "",
        machine: str = "",
    ) -> bool:
        """Whether to show it unasked. Without `files`, its paths are not looked at."""
        is_loaded = any(name in self.loaded_by for name in loader_names(agent, machine))
        if is_loaded or self.branch not in ("", branch):
            return False
        return files is None or self.is_about(files)

    def is_about(self, files: Iterable[str]) -> bool:
        return not self.paths or globs.fits_any(self.paths, files)

    def schedule_review(self) -> None:
        """Sets `review_after` from the other review fields, without saving."""
        interval = SHELF_LIVES[self.type].review
        due = None if interval is None else self.review_baseline + interval
        self.review_after = self.refuted_at or self.stale_at or self.shelved_at or due


class Confirmation(UlidModel):
    """Somebody's word that a memory still holds, or that it does not."""

    class Verdict(models.TextChoices):
        AFFIRM = "affirm"
        REFUTE = "refute"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="confirmations")
    verdict = models.CharField(max_length=8, choices=Verdict)
    reason = models.TextField(null=True, blank=True)
    session = models.ForeignKey(
        "sessions_app.Session", models.PROTECT, null=True, related_name="confirmations"
    )
    actor_name = models.CharField("given by", max_length=limits.NAME)
    withdrawn = models.BooleanField(default=False, help_text="Set by an undo.")

    policy = Policy(
        text="reason",
        names="actor_name",
        project="memory__project",
        not_exported=None,
        undo="confirmation",
    )

    def __str__(self) -> str:
        return f"{self.verdict} {self.memory_id}"
