"""What the person is told of background work: each lesson and decay once, and the inbox."""

from datetime import datetime, timedelta

from memories import clock
from memories.governance.consolidation import decayed_since
from memories.models import Memory
from rembric_client.text import snippet
from sessions_app.block import as_data
from sessions_app.learning.lessons import LEARNER
from sessions_app.models import Turn
from sessions_app.recall.request import Asking, Told
from sessions_app.recall.tallies import Tallies

_INBOX = "inbox"
_NEW_FOR = timedelta(days=14)
_MOST_READ = 20
_QUOTED = 90


def news_for(asking: Asking, tallies: Tallies | None) -> tuple[list[str], list[str]]:
    """Parts of the notice, and their marks."""
    parts, told = [], set()
    if tallies and tallies.latest_lesson and _name(tallies.latest_lesson) not in asking.told:
        learned = _newly_learned(asking)
        parts += [_announcement(learned)] if learned else []
        told |= {_name(tallies.latest_lesson), *(_name(memory.id) for memory in learned)}
    may_decide = asking.actor.can_write(asking.project)
    if tallies and tallies.proposals and may_decide and _INBOX not in asking.told:
        parts.append(f"{tallies.proposals} waiting (rembric inbox)")
        told.add(_INBOX)
    if tallies and asking.request.briefing and (count := _newly_decayed(asking)):
        noun = "memory" if count == 1 else "memories"
        parts.append(f"{count} unused {noun} archived (undo: Consolidation in the dashboard)")
    return parts, [Told.NEWS.mark(name) for name in sorted(told)]


def _newly_decayed(asking: Asking) -> int:
    return decayed_since(asking.project, _last_told(asking) or clock.now() - _NEW_FOR)


def _newly_learned(asking: Asking) -> list[Memory]:
    lessons = asking.project.lessons.filter(
        memory__author=asking.actor.person_id,
        memory__created_at__gt=clock.now() - _NEW_FOR,
        memory__actor_name=LEARNER,
        memory__status=Memory.Status.ACTIVE,
        memory__project__in=asking.projects,
    )
    latest = lessons.select_related("memory").order_by("-memory__created_at")[:_MOST_READ]
    memories = dict.fromkeys(lesson.memory for lesson in latest)
    untold = [each for each in memories if each and _name(each.id) not in asking.told]
    since = _last_told(asking) if untold else None
    return [memory for memory in untold if since is None or memory.created_at > since]


def _last_told(asking: Asking) -> datetime | None:
    """Recall writes nothing, so the person's previous prompt stands for the last telling.

    Within a conversation, marks prevent a repeat, and so it can look one prompt further back.
    """
    request = asking.request
    turns = Turn.objects.filter(
        person=asking.actor.person_id, project=asking.project, session__attended=True
    ).exclude(session=request.session, replied_at=None)
    latest = list(turns.order_by("-started_at").values_list("session", "started_at")[:2])
    own = [at for session, at in latest if session == request.session]
    return own[-1] if own else next((at for _, at in latest), None)


def _announcement(learned: list[Memory]) -> str:
    newest, *more = learned
    others = f", and {len(more)} more (see Lessons in the dashboard)" if more else ""
    text = snippet(as_data(newest.content), _QUOTED)
    return f'learned "{text}" (undo: rembric forget {newest.id}){others}'


def _name(memory_id: str) -> str:
    """Not the bare id, which marks a memory that the model was shown."""
    return f"+{memory_id}"
