"""Our pages write to the journal and never to Django's own log, but added pages may."""

from typing import Any

from django.contrib.admin.models import LogEntry
from django.db.models import Model
from django.dispatch import receiver

from memories.governance import erasure

erasure.holds_text(LogEntry, "object_repr", "change_message", project=None)


@receiver(erasure.erasing)
def _forget_erased_rows(sender: type[Model], ids: list[str], **_: Any) -> None:
    LogEntry.objects.filter(content_type__model=sender._meta.model_name, object_id__in=ids).delete()
