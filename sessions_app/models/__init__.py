from sessions_app.models.notes import Checkpoint, Handoff, Pin
from sessions_app.models.session import Session, SessionQuerySet, SummaryVersion
from sessions_app.models.traces import Event, Heartbeat, Injection, Turn

__all__ = [
    "Checkpoint",
    "Event",
    "Handoff",
    "Heartbeat",
    "Injection",
    "Pin",
    "Session",
    "SessionQuerySet",
    "SummaryVersion",
    "Turn",
]
