from django.conf import settings
from django.db import models

from memories import limits
from memories.models.base import UlidModel
from memories.models.journal import JournalEntry
from memories.models.memory import Memory
from memories.models.project import Project
from memories.policy import Policy


class ProposalQuerySet(models.QuerySet["Proposal"]):
    def pending(self) -> "ProposalQuerySet":
        return self.filter(status=Proposal.Status.PENDING)


class Proposal(UlidModel):
    """A write that changes nothing until a curator approves it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"

    class Origin(models.TextChoices):
        POLICY = "policy", "Held by the project's policy"
        LEARNED = "learned", "Learned from a session"
        IMPORTED = "imported"
        MERGED = "merged", "Its branch was merged, so it may hold on all"

    # What is asked for.
    project = models.ForeignKey(Project, models.PROTECT, related_name="proposals", db_index=False)
    kind = models.CharField(max_length=24)
    title = models.CharField(max_length=limits.TITLE, blank=True)
    text = models.TextField(blank=True)
    details = models.JSONField(default=dict, help_text="The rest of the operation's arguments.")
    memories = models.ManyToManyField(
        Memory, related_name="proposals", help_text="Those that it would change, or that it made."
    )
    digest = models.CharField(max_length=32, help_text="Of the text, whatever its case or spacing.")
    slot = models.CharField(
        max_length=160, blank=True, help_text="A newer proposal for the slot takes this one over."
    )

    # Who asks.
    origin = models.CharField(max_length=16, choices=Origin, default=Origin.POLICY)
    actor_name = models.CharField("proposed by", max_length=limits.NAME)
    actor_kind = models.CharField(max_length=16)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    principal = models.ForeignKey("oauth.Principal", models.PROTECT, null=True, related_name="+")
    session = models.ForeignKey(
        "sessions_app.Session", models.PROTECT, null=True, related_name="proposals"
    )

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    decision = models.ForeignKey(JournalEntry, models.PROTECT, null=True, related_name="+")

    objects = ProposalQuerySet.as_manager()

    policy = Policy(
        text="title text details",
        names="actor_name",
        codes="kind digest slot actor_kind",
        not_exported=None,
        undo="proposal",
    )

    class Meta:
        indexes = [
            models.Index(fields=["project", "status", "created_at"], name="proposal_queue"),
            models.Index(fields=["project", "digest"], name="proposal_repeats"),
        ]

    def __str__(self) -> str:
        return self.title or self.kind.replace("_", " ").capitalize()

    @property
    def is_pending(self) -> bool:
        return self.status == self.Status.PENDING
