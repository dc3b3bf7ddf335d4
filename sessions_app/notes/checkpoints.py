"""Checkpoints: those that an agent writes, and those composed from a session's turns."""

from datetime import datetime

from django.db.models import QuerySet
from django.db.models.functions import Left

from memories import journal, limits
from memories.access import Actor
from memories.errors import Forbidden
from memories.lib.text import clean, clean_optional
from memories.models import Project
from memories.signals import session_used
from memories.transactions import writing_to
from rembric_client.text import one_line, snippet
from sessions_app.models import Checkpoint, Event, Session
from sessions_app.prompts.subjects import is_filler

_PROMPTS_READ = 12
_PROMPTS_KEPT = 3
_CALLS_READ = 60
_FILES_KEPT = 12
_PROMPT_LENGTH = 240
_REPLY_LENGTH = 400


def save_checkpoint(
    actor: Actor,
    project: Project,
    text: str,
    *,
    label: str | None = None,
    session_id: str | None = None,
) -> Checkpoint:
    actor.require_write(project)
    if actor.person_id is None:
        raise Forbidden("A checkpoint belongs to a person.")
    checkpoint = Checkpoint(
        project=project,
        person_id=actor.person_id,
        session_id=session_id,
        label=clean_optional("label", label, limits.TITLE) or "",
        text=clean("text", text, limits.CHECKPOINT),
    )
    with writing_to(project):
        checkpoint.save(force_insert=True)
        changes = [journal.change("checkpoint", checkpoint.id, {}, {})]
        journal.record(actor, "checkpoint_save", project, changes, undoable=False)
        if session_id is not None:
            session_used.send(Checkpoint, session_id=session_id)
    return checkpoint


def own_checkpoints(actor: Actor, project: Project) -> QuerySet[Checkpoint]:
    """Newest first."""
    own = Checkpoint.objects.filter(person=actor.person_id, project=project)
    own = own.exclude(trigger=Checkpoint.Trigger.PRIVATE_SUMMARY)
    return own.filter(session__deleted_at=None).exclude(text="").order_by("-created_at", "-id")


def keep_automatic_checkpoints(session: Session, events: list[Event]) -> None:
    """Stores those that these events ask for, and renews those that they arrived too late for."""
    for event in events:
        if event.kind == Event.Kind.CHECKPOINT:
            Checkpoint.objects.create(
                project_id=session.project_id,
                person_id=event.person_id,
                session=session,
                event=event,
                trigger=event.data["trigger"],
                text=event.text,
                created_at=min(event.at, event.created_at),
            )
    recompose_checkpoints(session, since=min(event.at for event in events))


def recompose_checkpoints(session: Session, since: datetime | None = None) -> None:
    composed = session.checkpoints.filter(trigger=Checkpoint.Trigger.COMPACTION)
    outdated = composed.filter(event__at__gte=since) if since else composed
    for checkpoint_id, at in outdated.values_list("id", "event__at"):
        composed.filter(id=checkpoint_id).update(text="\n".join(progress(session.id, until=at)))


def progress(session_id: str, until: datetime | None = None) -> list[str]:
    """Where a session stands, in a few lines. It quotes nothing that a tool returned."""
    events = Event.objects.filter(session=session_id).order_by("-at", "-id")
    if until is not None:
        events = events.filter(at__lte=until)
    spoken = events.filter(subagent="").annotate(start=Left("text", 2 * _REPLY_LENGTH))
    prompts = spoken.filter(kind=Event.Kind.PROMPT).values_list("start", flat=True)
    latest = [text for text in prompts[:_PROMPTS_READ] if not is_filler(text)]
    if not latest and not prompts[_PROMPTS_READ:].exists():
        return []
    first = next((text for text in prompts.reverse()[:_PROMPTS_READ] if not is_filler(text)), "")
    asked = dict.fromkeys(filter(None, [first, *reversed(latest[:_PROMPTS_KEPT])]))
    lines = [f"The user asked: {_line(text, _PROMPT_LENGTH)}" for text in asked]

    calls = list(events.filter(kind=Event.Kind.TOOL).only("data")[:_CALLS_READ])
    edits = [call for call in calls if call.data.get("category") == "edit" and not call.failed]
    if files := list(dict.fromkeys(path for call in edits for path in call.files)):
        lines.append(f"Edited: {_line(', '.join(files[:_FILES_KEPT]), _REPLY_LENGTH)}")
    if (last_run := next((call for call in calls if call.command), None)) and last_run.failed:
        lines.append(f"The last command failed: {_line(last_run.command, _PROMPT_LENGTH)}")
    if reply := spoken.filter(kind=Event.Kind.REPLY).values_list("start", flat=True).first():
        lines.append(f"The last reply began: {_line(reply, _REPLY_LENGTH)}")
    return lines


def _line(text: str, length: int) -> str:
    return snippet(one_line(text), length)
