"""What the reminders and the news depend on. It seldom matters, so one query reads it all."""

from typing import NamedTuple

from django.db import connection

from sessions_app.recall.request import Asking

_TALLIES = """
    SELECT
        (SELECT COUNT(*) FROM sessions_app_event
            WHERE session_id = %(session)s AND kind = 'tool'),
        (SELECT COUNT(*) FROM memories_proposal
            WHERE project_id = %(project)s AND status = 'pending'),
        (SELECT MAX(memory_id) FROM sessions_app_lesson
            WHERE project_id = %(project)s AND person_id = %(person)s)
"""


class Tallies(NamedTuple):
    """`latest_lesson` is the id of the person's newest learned memory."""

    tool_calls: int = 0
    proposals: int = 0
    latest_lesson: str | None = None


def tallies_of(asking: Asking) -> Tallies | None:
    """None unless a person has just typed a prompt."""
    actor, request = asking.actor, asking.request
    if request.moment != "prompt" or not (request.attended and actor.attended):
        return None
    values = {"session": request.session, "project": asking.project.id, "person": actor.person_id}
    with connection.cursor() as cursor:
        cursor.execute(_TALLIES, values)
        return Tallies(*cursor.fetchone())
