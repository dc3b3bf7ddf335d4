"""When turns are reflected on. A turn owes reflection for as long as it has a `reflect_at`."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.dispatch import receiver

from memories import clock
from memories.access import Actor
from memories.models import Project
from memories.sweeps import wake
from memories.transactions import writing
from sessions_app.extraction.episodes import episodes_until
from sessions_app.extraction.lessons import find_lessons
from sessions_app.learning import lessons, repairs, repeats, scoring, summary
from sessions_app.models import Event, Lesson, Session, Turn
from sessions_app.signals import events_stored, session_moved

logger = logging.getLogger(__name__)

SWEEP = "reflection"
UNANSWERED_WAIT = timedelta(hours=1)
FIRST_RETRY = timedelta(seconds=20)
ATTEMPTS = 6
_TURNS_ON_REQUEST = 50


def owed() -> QuerySet[Turn]:
    return Turn.objects.filter(reflect_at__isnull=False)


def reflect_next() -> int:
    """Reflects on the turn that has waited longest. Returns 0 if none is due."""
    due = owed().filter(reflect_at__lte=clock.now()).order_by("reflect_at", "started_at")
    turn = due.select_related("project", "session", "person").first()
    if turn is None:
        return 0
    _attempt(turn)
    return 1


def reflect_on_request(actor: Actor, session: Session) -> int:
    """Reflects now on the session's oldest turns. Returns how many still wait."""
    actor.require_session_owner(session.project, session.principal_id)
    waiting = owed().filter(session=session)
    turns = waiting.select_related("project", "session", "person").order_by("started_at")
    for turn in turns[:_TURNS_ON_REQUEST]:
        _attempt(turn)
    return waiting.count()


def lessons_of(session: Session) -> QuerySet[Lesson]:
    taught = Lesson.objects.filter(turns__session=session).distinct()
    return taught.select_related("memory", "proposal").order_by("id")


def _attempt(turn: Turn) -> None:
    tries_again = False
    try:
        _reflect(turn)
    except Exception:
        # One turn that cannot be read must not hold up the others.
        logger.exception("Could not reflect on turn %s.", turn.id)
        tries_again = turn.reflect_attempts + 1 < ATTEMPTS
    # If events have arrived since it was read, it is owed again.
    unchanged = Turn.objects.filter(id=turn.id, changed_at=turn.changed_at)
    with writing():
        if not tries_again:
            unchanged.update(reflect_at=None, reflect_attempts=0)
        else:
            again = clock.now() + FIRST_RETRY * 3**turn.reflect_attempts
            unchanged.update(reflect_at=again, reflect_attempts=F("reflect_attempts") + 1)


def _reflect(turn: Turn) -> None:
    session, project = turn.session, turn.project
    if session.deleted_at or project.is_archived:
        return
    earlier = session.turns.filter(started_at__lt=turn.started_at).order_by("-started_at")
    if (previous := earlier.first()) and scoring.is_correction(turn.prompt, previous.reply):
        scoring.score_turn(previous)
    scoring.score_turn(turn)
    if project.learning == Project.Learning.OFF:
        return

    episodes = episodes_until(turn)
    for finding in find_lessons(episodes):
        lessons.keep([turn], finding)
    repeats.propose_repeats(turn)
    repairs.learn_from_failures(turn, episodes)
    if not (session.is_active or owed().filter(session=session).exclude(id=turn.id).exists()):
        summary.summarise(session)


@receiver(events_stored)
def _note_events(session: Session, events: Sequence[Event], **_: Any) -> None:
    """A turn is due once it is answered, or the next has begun, or its session has closed."""
    turns = {event.turn.id: event.turn for event in events if event.turn}
    if not turns:
        return
    now = clock.now()
    newest = session.turns.order_by("-started_at").values_list("id", flat=True).first()
    running = newest in turns and session.is_active and turns[newest].replied_at is None
    Turn.objects.filter(id__in=turns).update(reflect_at=now, reflect_attempts=0)
    hurried = session.turns.filter(reflect_at__gt=now, reflect_attempts=0).exclude(id=newest)
    if hurried.update(reflect_at=now) or len(turns) > running:
        wake(SWEEP)
    if running:
        Turn.objects.filter(id=newest).update(reflect_at=now + UNANSWERED_WAIT)


@receiver(session_moved)
def _note_closing(session: Session, **_: Any) -> None:
    if session.is_active or session.deleted_at:
        return
    # The summary is written after the last turn, so that one is owed even if it was read before.
    last = session.turns.order_by("-started_at").values("id")[:1]
    now = clock.now()
    # `changed_at` moves too, so that a reflection under way does not strike the turn off.
    if Turn.objects.filter(id__in=last).update(reflect_at=now, changed_at=now):
        wake(SWEEP)
