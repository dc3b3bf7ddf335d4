"""This app's part in erasure. An erased session keeps its row, because memories point to it."""

from django.db.models import QuerySet

from memories.governance.erasure import erasable, holds_text
from memories.models import Proposal
from sessions_app.models import (
    Checkpoint,
    Citation,
    Commit,
    Event,
    Handoff,
    HistoryEntry,
    Lesson,
    Passage,
    Pin,
    Repair,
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

holds_text(Session, "title", "summary", "description")
holds_text(SummaryVersion, "title", "summary", project="session__project")
holds_text(Event, "text", "data", "branch")
holds_text(Turn, "branch", "edited_files", "read_files", "errors")
holds_text(Checkpoint, "label", "text")
holds_text(Handoff, "content", "comments", "to")
holds_text(Pin, "text", "branch")
holds_text(Lesson, "gist", "error", "pattern", "command", "branch")
holds_text(Repair, "command", "task", "error", "remedy", "sequel", "explanation")
holds_text(Citation, "path", "branch", "elsewhere")
holds_text(Commit, "author", "subject", "body", "paths")
holds_text(HistoryEntry, "author", "branch", "files")
holds_text(Passage, "text", project="entry__project")
