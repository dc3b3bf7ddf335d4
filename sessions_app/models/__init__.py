from sessions_app.models.distillation import Distillation
from sessions_app.models.history import Commit, HistoryEntry, Passage
from sessions_app.models.learning import Citation, Lesson, Outcome, Repair, Usage
from sessions_app.models.notes import Checkpoint, Handoff, Pin
from sessions_app.models.session import Session, SessionQuerySet, SummaryVersion
from sessions_app.models.sharing import Sharing
from sessions_app.models.traces import Event, Heartbeat, Injection, Turn

__all__ = [
    "Checkpoint",
    "Citation",
    "Commit",
    "Distillation",
    "Event",
    "Handoff",
    "Heartbeat",
    "HistoryEntry",
    "Injection",
    "Lesson",
    "Outcome",
    "Passage",
    "Pin",
    "Repair",
    "Session",
    "SessionQuerySet",
    "Sharing",
    "SummaryVersion",
    "Turn",
    "Usage",
]
