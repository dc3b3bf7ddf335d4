"""One line that asks the agent's own model to save what no rule of ours can understand."""

from memories.models import Project
from sessions_app.extraction import cues
from sessions_app.models import Event, Session
from sessions_app.recall.request import Asking, Told
from sessions_app.recall.tallies import Tallies

REQUEST = "rembric: if this states a lasting preference, correction or decision, memory.save it."
REMINDER = (
    "rembric: much work, nothing saved. memory.save any lasting decision or finding, or skip."
)
STRETCH = 120  # Tool calls.


def request_to_save(asking: Asking, tallies: Tallies | None) -> tuple[str, list[str]]:
    """The line, or an empty one, and its marks."""
    request, project = asking.request, asking.project
    if not tallies or project.learning == Project.Learning.OFF:
        return "", []
    if not asking.actor.can_write(project) or project.is_archived:
        return "", []
    if request.ask_to_save and cues.sounds_worth_saving(request.text):
        return REQUEST, []
    is_due = request.remind_to_save and tallies.tool_calls >= STRETCH
    if is_due and (stretch := _unsaved_stretch(asking)) and stretch not in asking.told:
        return REMINDER, [Told.NEWS.mark(stretch)]
    return "", []


def _unsaved_stretch(asking: Asking) -> str:
    """A name for the stretch of work that has passed since the last save or summary, if one has."""
    own = Session.objects.filter(project=asking.project, principal__person=asking.actor.person_id)
    if (session := own.filter(id=asking.request.session).first()) is None:
        return ""
    saved = session.memories.newest_first().values_list("created_at", flat=True).first()
    since = max(filter(None, (saved, session.last_summary_at)), default=None)
    calls = session.events.filter(kind=Event.Kind.TOOL)
    stretches = (calls.filter(at__gt=since) if since else calls).count() // STRETCH
    return f"{since.timestamp() if since else 0:.0f}-{stretches}" if stretches else ""
