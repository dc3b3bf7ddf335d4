"""This app's part in erasure. An erased session keeps its row, because memories point to it."""

from django.db.models import QuerySet

from memories.governance.erasure import erasable
from memories.models import Proposal
from sessions_app.models import (
    Checkpoint,
    Commit,
    Event,
    Handoff,
    HistoryEntry,
    Pin,
    Session,
    SummaryVersion,
    Turn,
)
from sessions_app.summaries import EMPTY


def _blank_sessions(sessions: QuerySet[Session]) -> None:
    for model in (HistoryEntry, SummaryVersion, Checkpoint, Handoff, Event, Turn):
        model._default_manager.filter(session__in=sessions).delete()
    Proposal.objects.filter(session__in=sessions, kind__regex="^(session|handoff)_").delete()
    sessions.update(description=None, **EMPTY)


erasable(Session, "session", text="summary", remove=_blank_sessions)
erasable(Handoff, "handoff", title="content", text="content")
erasable(Commit, "commit", title="subject", text="message")
erasable(Pin, "pin", title="text", text="text")
