from django.db import models

from memories import limits
from memories.models.base import UlidModel
from memories.models.memory import Memory
from memories.models.project import Project
from memories.policy import Policy


class RelationQuerySet(models.QuerySet["Relation"]):
    def pending(self) -> "RelationQuerySet":
        return self.filter(status=Relation.Status.PENDING)

    def awaiting_verdict(self) -> "RelationQuerySet":
        """Pending pairs that still matter, because both ends are active."""
        return self.pending().filter(
            source__status=Memory.Status.ACTIVE, target__status=Memory.Status.ACTIVE
        )


class Relation(UlidModel):
    """How one memory stands to another. Agents know its id as the `judgmentId`."""

    class Verb(models.TextChoices):
        SUPERSEDES = "supersedes"
        CONFLICTS_WITH = "conflicts_with", "Conflicts with"
        RELATED = "related"
        COMPATIBLE = "compatible"
        SCOPED = "scoped"
        NOT_CONFLICT = "not_conflict", "Not a conflict"

    class Status(models.TextChoices):
        PENDING = "pending"
        JUDGED = "judged"
        ORPHANED = "orphaned"

    project = models.ForeignKey(Project, models.PROTECT, related_name="relations", db_index=False)
    source = models.ForeignKey(Memory, models.PROTECT, related_name="outgoing", db_index=False)
    target = models.ForeignKey(Memory, models.PROTECT, related_name="incoming")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    similarity = models.FloatField(null=True, blank=True, help_text="Set when a save found it.")

    # The verdict.
    verb = models.CharField("verdict", max_length=16, choices=Verb, null=True, blank=True)
    reason = models.TextField(null=True, blank=True)
    confidence = models.FloatField(null=True, blank=True)
    evidence = models.JSONField(null=True, blank=True)
    actor_name = models.CharField("judged by", max_length=limits.NAME, blank=True)
    actor_kind = models.CharField(max_length=16, blank=True)
    judged_at = models.DateTimeField("judged", null=True, blank=True)
    overruled = models.JSONField(
        default=list,
        editable=False,
        help_text="Earlier verdicts, oldest first. An undo reads them: the journal holds no text.",
    )

    objects = RelationQuerySet.as_manager()

    policy = Policy(
        text="reason evidence overruled",
        names="actor_name",
        codes="actor_kind",
        not_exported=None,
        undo="judgment",
    )

    class Meta:
        verbose_name = "judgment"
        constraints = [
            models.UniqueConstraint(fields=["source", "target"], name="one_relation_per_pair"),
            models.CheckConstraint(
                condition=~models.Q(source=models.F("target")), name="relation_has_two_ends"
            ),
            models.CheckConstraint(
                condition=models.Q(status="judged", verb__isnull=False)
                | (~models.Q(status="judged") & models.Q(verb__isnull=True)),
                name="only_judged_relations_have_verbs",
            ),
        ]
        indexes = [
            models.Index(fields=["project", "status", "created_at"], name="relation_queue"),
            models.Index(fields=["project", "verb", "created_at"], name="relation_verdicts"),
            models.Index(fields=["project", "created_at", "id"], name="relation_listing"),
            models.Index(fields=["created_at", "id"], name="relation_newest"),
        ]

    def __str__(self) -> str:
        return f"{self.source_id} {self.verb or self.status} {self.target_id}"
