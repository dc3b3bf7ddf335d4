"""Rows computed from a memory's text. Any of them can be thrown away and made again."""

from django.db import models

from memories.models.memory import Memory
from memories.models.project import Project


class Entity(models.Model):
    """An identifier that a memory mentions: a path, a ticket, an error code."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="entities")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=16)
    value = models.CharField(max_length=300)

    class Meta:
        verbose_name_plural = "entities"
        indexes = [models.Index(fields=["project", "value", "kind"], name="entity_lookup")]

    def __str__(self) -> str:
        return self.value


class IndexEntry(models.Model):
    """A memory as the search index loads it, stored so that loading reads no text."""

    memory = models.OneToOneField(
        Memory, models.CASCADE, primary_key=True, related_name="index_entry"
    )
    terms = models.BinaryField()
    length = models.PositiveIntegerField(default=0, help_text="In words.")
    analyser = models.PositiveSmallIntegerField(
        default=0, db_index=True, help_text="The version that made the terms."
    )
    vector = models.BinaryField(null=True)
    model = models.CharField(max_length=255, blank=True, help_text="What made the vector.")

    class Meta:
        verbose_name_plural = "index entries"
        indexes = [models.Index(fields=["model"], name="index_entry_backlog")]

    def __str__(self) -> str:
        return self.memory_id
