"""Rows computed from a memory's text. Any of them can be thrown away and made again."""

from django.db import models

from memories import clock
from memories.models.memory import Memory
from memories.models.project import Project
from memories.policy import DERIVED, WORKING_STATE, Policy


class Entity(models.Model):
    """An identifier that a memory mentions: a path, a ticket, an error code."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="entities")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=16)
    value = models.CharField(max_length=300)

    policy = Policy(derived="value", codes="kind", not_exported=DERIVED, undo="")

    class Meta:
        verbose_name_plural = "entities"
        indexes = [models.Index(fields=["project", "value", "kind"], name="entity_lookup")]

    def __str__(self) -> str:
        return self.value


class Indexed(models.Model):
    """A text as the search index loads it, stored so that loading reads no text."""

    terms = models.BinaryField()
    length = models.PositiveIntegerField(default=0, help_text="In words.")
    analyser = models.PositiveSmallIntegerField(
        default=0, db_index=True, help_text="The version that made the terms."
    )
    vector = models.BinaryField(null=True)
    model = models.CharField(max_length=255, blank=True, help_text="What made the vector.")

    class Meta:
        abstract = True


class IndexEntry(Indexed):
    memory = models.OneToOneField(
        Memory, models.CASCADE, primary_key=True, related_name="index_entry"
    )
    is_split = models.BooleanField(default=False, help_text="Its passages are up to date.")

    policy = Policy(codes="model", not_exported=DERIVED, undo="")

    class Meta:
        verbose_name_plural = "index entries"
        indexes = [
            models.Index(fields=["model"], name="index_entry_backlog"),
            models.Index(
                fields=["length"], condition=models.Q(is_split=False), name="index_entry_unsplit"
            ),
        ]

    def __str__(self) -> str:
        return self.memory_id


class MemoryPassage(Indexed):
    """A stretch of a long memory. The model reads only the start of the whole."""

    entry = models.ForeignKey(IndexEntry, models.CASCADE, related_name="passages", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="From 1.")

    policy = Policy(codes="model", not_exported=DERIVED, undo="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["entry", "number"], name="one_passage_per_number")
        ]

    def __str__(self) -> str:
        return f"Passage {self.number} of {self.entry_id}"


class Removal(models.Model):
    """Tells each process's index that texts were deleted, so that it need not load afresh."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    revision = models.BigIntegerField()
    ids = models.JSONField()
    parts = models.JSONField(default=list, help_text="The passages that went, unless all did.")
    created_at = models.DateTimeField(default=clock.now, db_index=True)

    policy = Policy(codes="ids parts", not_exported=WORKING_STATE, undo="")

    class Meta:
        indexes = [models.Index(fields=["project", "revision"], name="removal_catch_up")]

    def __str__(self) -> str:
        return f"Removal at {self.revision}"
