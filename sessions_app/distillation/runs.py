"""Hands each idle session to one reader, and keeps what comes back."""

from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q

from memories import clock, limits
from memories.access import Actor, ActorKind
from memories.errors import NotFound
from memories.models import Memory, Project
from memories.transactions import writing
from sessions_app.distillation import transcript
from sessions_app.distillation.answers import read_answer
from sessions_app.distillation.checks import Dropped, Evidence
from sessions_app.distillation.known import known_memories
from sessions_app.distillation.prompt import Prompt, write_prompt
from sessions_app.learning import lessons, reflection
from sessions_app.learning.summary import write_draft
from sessions_app.models import Distillation, Lesson, Session, SessionQuerySet, Turn

IDLE = timedelta(hours=3)
OLDEST = timedelta(days=7)
LEASE = timedelta(hours=1)
ATTEMPTS = 3
SLIGHT = 300  # A session with fewer characters is not worth a request.


@dataclass(frozen=True)
class Job:
    session: Session
    prompt: Prompt
    attempt: int


@dataclass(frozen=True)
class Result:
    """`dropped` gives the reason for each other item of the answer, by its place from 0."""

    kept: list[Lesson] = field(default_factory=list)
    dropped: dict[int, str] = field(default_factory=dict)


def due_sessions(actor: Actor) -> SessionQuerySet:
    """Closed or long silent, and not yet read. An agent is offered only its own."""
    now = clock.now()
    is_idle = ~Q(status=Session.Status.ACTIVE) | Q(last_activity_at__lt=now - IDLE)
    has_gone_on = Turn.objects.filter(
        session=OuterRef("pk"), changed_at__gt=OuterRef("distillation__held_until")
    )
    is_unread = (
        Q(distillation=None)
        | Q(Exists(has_gone_on), distillation__state=Distillation.State.SLIGHT)
        | Q(
            distillation__state=Distillation.State.OPEN,
            distillation__attempts__lt=ATTEMPTS,
            distillation__held_until__lte=now,
        )
    )
    projects = actor.projects().live().exclude(learning=Project.Learning.OFF)
    sessions = Session.objects.live().filter(
        is_idle,
        is_unread,
        Exists(Turn.objects.filter(session=OuterRef("pk"))),
        status__in=Session.Status.values,  # Lets the index on status and activity serve.
        last_activity_at__gt=now - OLDEST,
        project__in=projects if actor.writes else [],
    )
    is_server = actor.kind == ActorKind.SYSTEM
    return sessions if is_server else sessions.filter(principal=actor.principal_id)


def claim(
    actor: Actor,
    project: Project | None = None,
    *,
    agent: str = "",
    length: int = limits.DISTILLER_PROMPT,
) -> Job | None:
    """The next session to read, which nobody else is given meanwhile. People's own come first."""
    due = due_sessions(actor).filter(Q(agent=agent) if agent else Q())
    due = due.filter(project=project) if project else due
    # One that has failed goes last, so that it cannot hold up the others.
    tried = F("distillation__attempts").asc(nulls_first=True)
    queue = due.select_related("project", "principal")
    while session := queue.order_by(tried, "-attended", "-last_activity_at").first():
        messages = transcript.messages_of(session, transcript.turns_of(session))
        if sum(len(message.text) for message in messages) < SLIGHT:
            _take(due, session, None)
            continue
        # First, so that its lessons are known, and its summary does not replace the model's.
        reflection.reflect_on_request(actor, session)
        prompt = write_prompt(messages, known_memories(actor, session, messages), length)
        if run := _take(due, session, prompt):
            return Job(session, prompt, run.attempts)
    return None


def finish(actor: Actor, session: Session, answer: str, model: str) -> Result:
    """Keeps what passes the checks. Sending an answer again does nothing."""
    run = _claimed(actor, session)
    if run.state != Distillation.State.OPEN:
        return Result()
    fields, result = read_answer(answer), Result()
    # Read anew, so that nothing erased since the claim can be quoted.
    turns = transcript.turns_of(session)
    active = Memory.objects.active().in_bulk(run.known)
    known = {number: active[id] for number, id in enumerate(run.known, 1) if id in active}
    evidence = Evidence(turns, transcript.messages_of(session, turns), known)

    for number, item in enumerate(fields["memories"]):
        try:
            if number >= limits.DISTILLED_MEMORIES:
                raise Dropped("too many")
            result.kept.append(_keep(session, evidence, item, model))
        except Dropped as reason:
            result.dropped[number] = str(reason)
    summary = evidence.summary(fields.get("summary"))
    if summary and not session.is_active and session.project.learning != Project.Learning.OFF:
        write_draft(session, f"## Summary\n{summary}")
    with writing():
        Distillation.objects.filter(pk=run.pk).update(state=Distillation.State.DONE, known=[])
    return result


def release(actor: Actor, session: Session, pause: timedelta = timedelta()) -> None:
    """The reader failed. The session is offered again after the pause, while attempts are left."""
    run = _claimed(actor, session)
    with writing():
        Distillation.objects.filter(pk=run.pk).update(held_until=clock.now() + pause)


def _take(due: SessionQuerySet, session: Session, prompt: Prompt | None) -> Distillation | None:
    with writing():
        locked = Session.objects.select_for_update().filter(id=session.id)
        if not (locked.first() and due.filter(id=session.id).exists()):
            return None
        run = Distillation.objects.filter(session=session).first() or Distillation(session=session)
        if prompt is None:
            run.state, run.held_until = Distillation.State.SLIGHT, clock.now()
        else:
            run.state, run.held_until = Distillation.State.OPEN, clock.now() + LEASE
            run.attempts, run.known = run.attempts + 1, prompt.known
        run.save()
    return run


def _claimed(actor: Actor, session: Session) -> Distillation:
    actor.require_session_owner(session.project, session.principal_id)
    run = Distillation.objects.filter(session=session, session__deleted_at=None).first()
    if run is None:
        raise NotFound(f"Session {session.id} was not handed out.", code="session_not_found")
    return run


def _keep(session: Session, evidence: Evidence, item: object, model: str) -> Lesson:
    if session.project.learning == Project.Learning.OFF:
        raise Dropped("the project learns nothing")
    began = clock.now()
    proven = evidence.prove(item, model)
    if (lesson := lessons.keep([proven.turn], proven.finding)) is None:
        raise Dropped("turned down before")
    if any(row and row.created_at < began for row in (lesson, lesson.memory)):
        raise Dropped("already known")
    return lesson
