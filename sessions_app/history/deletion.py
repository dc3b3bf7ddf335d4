"""A person deletes what they said, for good, with the copies that Rembric made of it."""

from django.db.models import QuerySet

from memories import journal
from memories.access import Actor
from memories.errors import NotFound
from memories.models import JournalEntry, Project
from memories.transactions import writing_to
from sessions_app import private_summaries
from sessions_app.capture.shapes import to_milliseconds
from sessions_app.erasure import erase_from_blocks
from sessions_app.lifecycle import move
from sessions_app.models import Checkpoint, Event, HistoryEntry, Session, Turn
from sessions_app.notes.checkpoints import recompose_checkpoints
from sessions_app.signals import session_moved

STAYS = "Memories that were saved or learned from it stay, and so do earlier backups."


def delete_exchange(actor: Actor, project: Project, exchange_id: str) -> JournalEntry:
    actor.require_own_traces(project)
    with writing_to(project):
        turns = Turn.objects.filter(project=project, person=actor.person_id or 0)
        turns = turns.filter(exchange=exchange_id) if exchange_id.isprintable() else turns.none()
        if (first := turns.select_related("session").first()) is None:
            raise NotFound("You have no such exchange in this project. It may have expired.")
        session = first.session
        times = Event.objects.filter(turn__in=turns).values_list("at", flat=True)
        moments = [to_milliseconds(at) for at in (first.started_at, *times)]
        erase_from_blocks(session, [exchange_id])
        turns.delete()
        recompose_checkpoints(session)
        private_summaries.delete_automatic_text(session)
        session_moved.send(Session, session=session)  # It is summarised again, from the rest.
        span = {"from": min(moments), "to": max(moments)}
        changes = [journal.change("conversation", session.id, span, {})]
        return journal.record(actor, "exchange_delete", project, changes, undoable=False)


def delete_conversation(actor: Actor, project: Project, session_id: str) -> JournalEntry:
    """The session's row stays, hidden and empty, so that its events are not taken in again."""
    actor.require_own_traces(project)
    with writing_to(project):
        own = _own_sessions(actor, project)
        if not session_id.isprintable() or (session := own.filter(id=session_id).first()) is None:
            raise NotFound("You have no such session in this project.")
        erase_from_blocks(session, list(session.history.values_list("id", flat=True)))
        for model in (HistoryEntry, Checkpoint, Event, Turn):
            model._default_manager.filter(session=session).delete()
        session.title_final = session.summary_final = False
        session.versions.all().delete()
        private_summaries.delete_automatic_text(session)
        move(session, deleted=True)
        changes = [journal.change("conversation", session.id, {"exists": True}, {})]
        return journal.record(actor, "conversation_delete", project, changes, undoable=False)


def _own_sessions(actor: Actor, project: Project) -> QuerySet[Session]:
    return Session.objects.filter(project=project, principal__person=actor.person_id or 0)
