"""The automatic summaries of a person who keeps them to themselves.

Such a summary is never stored on its session, which the whole project reads. It is one of the
person's checkpoints, so every page, tool and export that guards those guards it too.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from memories import journal
from memories.access import Actor, ActorKind
from memories.errors import Forbidden
from memories.models import JournalEntry, Proposal
from memories.transactions import writing, writing_to
from oauth.models import Person
from sessions_app.models import Checkpoint, Session, SummaryVersion


def are_private(session: Session) -> bool:
    private = Q(kept_out=True) | Q(principal__person__shares_summaries=False)
    return Session.objects.filter(private, id=session.id).exists()


def summary_of(session: Session) -> QuerySet[Checkpoint]:
    return session.checkpoints.filter(trigger=Checkpoint.Trigger.PRIVATE_SUMMARY)


def keep(session: Session, title: str | None, summary: str | None) -> None:
    """Call it under the project's lock."""
    checkpoint = summary_of(session).first() or Checkpoint(
        project=session.project,
        person_id=session.principal.person_id,
        session=session,
        trigger=Checkpoint.Trigger.PRIVATE_SUMMARY,
        created_at=session.last_activity_at,
    )
    wanted = title or checkpoint.label, summary or checkpoint.text
    if wanted != (checkpoint.label, checkpoint.text):
        checkpoint.label, checkpoint.text = wanted
        checkpoint.save()


def set_sharing(actor: Actor, *, shares: bool) -> JournalEntry:
    """Stopping also takes back the earlier ones. Starting again shares only later ones."""
    if actor.kind != ActorKind.PERSON or actor.person_id is None:
        raise Forbidden("Only the person may choose this, in the dashboard.")
    with writing():
        Person.objects.filter(pk=actor.person_id).update(shares_summaries=shares)
        action = "summaries_share" if shares else "summaries_keep"
        entry = journal.record(actor, action, None, undoable=False)
    if not shares:
        for session in list(_with_automatic_text(actor.person_id).only("project")):
            with writing_to(session.project):
                _take_back(Session.objects.get(id=session.id))
    return entry


def delete_automatic_text(session: Session) -> None:
    """Its automatic title and summary, whether shared or private."""
    summary_of(session).delete()
    _blank_shared_text(session)


def withhold(session: Session) -> None:
    """Makes its automatic text private, if it has any. Call it under the project's lock."""
    if stored := _with_automatic_text(session.principal.person_id).filter(id=session.id).first():
        _take_back(stored)


def _with_automatic_text(person_id: int) -> QuerySet[Session]:
    automatic = Q(summary_final=False, summary__isnull=False)
    versions = SummaryVersion.objects.filter(
        automatic | Q(title_final=False, title__isnull=False), session=OuterRef("pk")
    )
    written = automatic | Q(Exists(versions)) | Q(Exists(_proposals(OuterRef("pk"))))
    return Session.objects.filter(written, principal__person=person_id)


def _proposals(session: Session | OuterRef) -> QuerySet[Proposal]:
    """Only automatic text has a slot."""
    return Proposal.objects.filter(session=session, kind="session_summary").exclude(slot="")


def _take_back(session: Session) -> None:
    if not session.summary_final:
        keep(session, None if session.title_final else session.title, session.summary)
        for waiting in _proposals(session).filter(status=Proposal.Status.PENDING):
            keep(session, waiting.title, waiting.text)
    _blank_shared_text(session)


def _blank_shared_text(session: Session) -> None:
    session.versions.filter(summary_final=False, title_final=False).delete()
    session.versions.filter(summary_final=False).update(summary=None)
    session.versions.filter(title_final=False).update(title=None)
    _proposals(session).delete()
    session.title = session.title if session.title_final else None
    session.summary = session.summary if session.summary_final else None
    session.save(update_fields=["title", "title_final", "summary", "summary_final"])
