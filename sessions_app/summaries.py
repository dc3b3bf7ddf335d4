"""Writing a session's summary and title, and keeping their versions."""

from typing import Any

from memories import clock, journal, limits
from memories.access import Actor
from memories.lib.text import clean, clean_optional
from memories.models import Change, JournalEntry, Proposal
from memories.proposals import Proposed, Write, approves, hold_if_required
from sessions_app import private_summaries
from sessions_app.attribution import require_undeleted
from sessions_app.lifecycle import changing
from sessions_app.models import Session, SummaryVersion
from sessions_app.summary_merge import merge_summary

EMPTY: dict[str, Any] = {
    "title": None,
    "title_final": False,
    "summary": None,
    "summary_final": False,
}


def write_summary(
    actor: Actor,
    session: Session,
    *,
    summary: str | None = None,
    title: str | None = None,
    final: bool,
) -> bool:
    """Stores what the rules let through, and returns whether that was anything.

    Final text is the model's own; other text is a host's raw transcript, which never replaces it.
    On a closed session final text stays as it is. On an active one summaries merge by section.
    """
    summary = None if summary is None else clean("summary", summary, limits.SUMMARY)
    title = clean_optional("title", title, limits.TITLE)
    with changing(actor, session):
        require_undeleted(session)
        revises = final and session.is_active
        fields = _accepted(session, summary, title, final=final, revises=revises)
        if session.is_active:
            session.last_activity_at = clock.now()
        if final and "summary" in fields:
            session.last_summary_at = clock.now()
        session.save(update_fields=["last_summary_at", "last_activity_at"])

        if not final and private_summaries.are_private(session):
            private_summaries.keep(session, fields.get("title"), fields.get("summary"))
            return bool(fields)
        if not fields.items() <= _text(session).items():
            held = Proposed(
                kind="session_summary",
                title=title or "",
                text=summary or "",
                details={"final": final, "revises": revises},
                session_id=session.id,
                # Hosts send their transcript after every turn. Only the newest needs a decision.
                slot="" if final else f"{session.id} {'summary' if summary else 'title'}",
            )
            hold_if_required(actor, session.project, held)
        change = _write(actor, session, fields, raw=not final)
        if change and final:
            journal.record(actor, "summary_write", session.project, [change])
    return bool(fields)


@approves("session_summary", "Write a session's summary")
def _approve_summary(actor: Actor, proposal: Proposal) -> Write:
    summary = clean_optional("text", proposal.text, limits.SUMMARY)

    def write() -> None:
        session = Session.objects.get(proposals=proposal)
        with changing(actor, session):
            require_undeleted(session)
            # The session may have closed since, so the rules of that moment apply.
            fields = _accepted(session, summary, proposal.title or None, **proposal.details)
            if change := _write(actor, session, fields):
                journal.record(actor, "summary_write", session.project, [change])

    return write


def _accepted(
    session: Session, summary: str | None, title: str | None, *, final: bool, revises: bool
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if title is not None and (revises or not session.title_final):
        fields |= {"title": title, "title_final": final}
    if summary is not None and (revises or not session.summary_final):
        if session.summary_final:
            summary = merge_summary(session.summary or "", summary)
        fields |= {"summary": summary, "summary_final": final}
    return fields


def restore_version(actor: Actor, version: SummaryVersion) -> JournalEntry | None:
    session = version.session
    actor.require_curator(session.project)
    with changing(actor, session):
        change = _write(actor, session, _text(version))
        if change is None:
            return None
        return journal.record(actor, "summary_restore", session.project, [change])


def _write(
    actor: Actor, session: Session, fields: dict[str, Any], *, raw: bool = False
) -> Change | None:
    if fields.items() <= _text(session).items():
        return None
    latest, previous, *_ = [*session.versions.order_by("-created_at", "-id")[:2], None, None]
    if latest is None and not raw:
        # What an undo returns to: the provisional title, or the text of an imported session.
        latest = session.versions.create(actor_name=session.agent, **_text(session))
    for name, value in fields.items():
        setattr(session, name, value)
    session.save(update_fields=list(fields))

    # Hosts send their transcript after every turn, so only the newest raw text is worth keeping.
    if raw and latest is not None and _final_text(latest) == _final_text(previous):
        latest.delete()
    version = session.versions.create(actor_name=actor.name, **_text(session))
    before = {"version": latest.id} if latest else {}
    return journal.change("summary", session.id, before, {"version": version.id})


def _text(row: Session | SummaryVersion) -> dict[str, Any]:
    return {name: getattr(row, name) for name in EMPTY}


def _final_text(version: SummaryVersion | None) -> tuple[str | None, str | None]:
    if version is None:
        return None, None
    return (
        version.title if version.title_final else None,
        version.summary if version.summary_final else None,
    )


@journal.reverts("summary")
def _revert_summary(change: Change, undoing: journal.Undoing) -> None:
    versions = SummaryVersion.objects.filter(session=change.subject_id)
    written = versions.filter(id=change.after["version"]).first()
    if written is None or _text(written) != _text(written.session):
        raise journal.CannotRevert(f"The summary of session {change.subject_id} has changed since.")
    earlier = versions.filter(id=change.before["version"]).first()
    if earlier is None:
        raise journal.CannotRevert(f"The earlier summary of session {change.subject_id} is gone.")
    _write(undoing.actor, written.session, _text(earlier))
