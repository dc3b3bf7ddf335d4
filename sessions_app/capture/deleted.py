"""What was deleted on purpose must not come back in a resend, a backfill or an import."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from memories.models import Change
from sessions_app.capture.shapes import to_milliseconds


class Deleted:
    """The stretches of time that were taken out of sessions, as the journal has them."""

    def __init__(self, session_ids: Collection[str] | None = None) -> None:
        changes = Change.objects.filter(
            Q(kind="conversation") | Q(kind="session", entry__action="erase")
        )
        if session_ids is not None:
            changes = changes.filter(subject_id__in=session_ids)
        self.spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for id, before, at in changes.values_list("subject_id", "before", "entry__created_at"):
            self.spans[id].append((before.get("from", 0), before.get("to", to_milliseconds(at))))

    def covers(self, session_id: str | None, at: datetime) -> bool:
        moment = to_milliseconds(at)
        return any(start <= moment <= end for start, end in self.spans.get(session_id or "", ()))
