"""What the conversation has been about, as its client tells it or else as its events do."""

from concurrent.futures import Future
from functools import lru_cache

from django.db import connection

from memories import limits
from memories.lib.sql import select_values
from memories.search import embedding
from memories.search.corpus import seconds
from memories.search.encoder import Encoder, Vector
from sessions_app.models import Turn
from sessions_app.prompts.authorship import authorship_of
from sessions_app.prompts.subjects import without_links
from sessions_app.recall.request import Asking

_ASKED = 200
_ANSWERED = 300
_TURNS_READ = 20
_SESSIONS_COUNTED = 50

# The `+ 0` keeps the database from reading all of the person's turns in order of time.
_OWN_TURNS = "session_id = %s AND project_id = %s AND person_id + 0 = %s"
_PREVIOUS = f"""
    SELECT kind, substr(text, 1, {2 * _ANSWERED}) FROM sessions_app_event
    WHERE turn_id = (
        SELECT id FROM sessions_app_turn WHERE {_OWN_TURNS} AND replied_at IS NOT NULL
        ORDER BY started_at DESC LIMIT 1
    ) AND kind IN ('prompt', 'reply') AND subagent = '' ORDER BY at
"""


def previous_exchange(asking: Asking) -> str:
    """Its opening words. The client's copy comes first, since the events may be in its spool."""
    request = asking.request
    said = {"prompt": request.previous_prompt, "reply": request.previous_reply}
    if request.session and not (request.previous_reply or request.briefing):
        with connection.cursor() as cursor:
            cursor.execute(_PREVIOUS, _own(asking))
            said |= dict(cursor.fetchall())
    asked = without_links(authorship_of(said["prompt"]).text)[:_ASKED]
    return f"{asked}\n{without_links(said['reply'])[:_ANSWERED]}".strip()


@lru_cache(maxsize=256)
def meaning_of(exchange: str, encoder: Encoder | None) -> Future[Vector | None]:
    """Asked for when a reply arrives, since it takes as long as all the rest of a recall."""

    def embed() -> Vector | None:
        with embedding.tolerating_failure():
            return encoder.embed(exchange) if encoder and exchange else None
        return None

    return embedding.meanwhile(embed)


def files_in_play(asking: Asking) -> list[str]:
    """The latest first."""
    files = asking.request.files[::-1]
    if asking.request.session and not (files or asking.request.briefing):
        latest = f"{_OWN_TURNS} ORDER BY started_at DESC LIMIT {_TURNS_READ}"
        turns = select_values(Turn, ("edited_files", "read_files"), latest, _own(asking))
        files = [path for edited, read in turns for path in (*edited, *read)]
    return list(dict.fromkeys(files))[: 2 * limits.RECALL_FILES]


def session_starts(asking: Asking) -> list[float]:
    """When the person's latest other sessions here began, oldest first. Scripts' are left out."""
    statement = f"""
        SELECT {seconds("s.started_at")} FROM sessions_app_session s
        JOIN oauth_principal p ON p.id = s.principal_id
        WHERE s.id <> %s AND s.project_id = %s AND p.person_id + 0 = %s AND s.attended
        ORDER BY s.started_at DESC LIMIT {_SESSIONS_COUNTED}
    """
    with connection.cursor() as cursor:
        cursor.execute(statement, _own(asking))
        return [start for (start,) in cursor.fetchall()][::-1]


def _own(asking: Asking) -> list[str | int | None]:
    return [asking.request.session, asking.project.id, asking.actor.person_id]
