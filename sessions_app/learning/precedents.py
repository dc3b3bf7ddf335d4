"""What happened after an error when it was met before. None of it names a cause."""

from datetime import datetime
from typing import NamedTuple

from memories.access import Actor
from memories.models import Project
from rembric_client.text import one_line, snippet
from sessions_app.extraction import errors
from sessions_app.history import excerpts
from sessions_app.history.search import Found, HistoryQuery, search_history
from sessions_app.learning import diagnosis
from sessions_app.models import Passage

_MOST = 3
_QUOTED = 300


class Precedent(NamedTuple):
    """`entry_id` is that of the entry of history that tells the rest."""

    entry_id: str | None
    at: datetime
    text: str


def precedents_of(actor: Actor, project: Project, output: str) -> list[Precedent]:
    found = [
        Precedent(repair.turn.exchange_id, repair.turn.started_at, repair.account)
        for repair in diagnosis.own_repairs(actor, project, output)
    ]
    told = {each.entry_id for each in found}
    query = HistoryQuery(errors.line_meant(output), limit=_MOST)
    if query.text:
        found += [
            Precedent(each.entry.id, each.entry.occurred_at, _account(each))
            for each in search_history(actor, project, query).found
            if each.entry.id not in told
        ]
    return found[:_MOST]


def _account(found: Found) -> str:
    best = excerpts.best_excerpt(found)
    if best is None or best.role != Passage.Role.ERROR:
        return f"It was said: {excerpts.line_of(found, _QUOTED)}"
    replies = [each for each in found.passages if each.role == Passage.Role.REPLY]
    met = f'A command failed with "{snippet(one_line(best.text), _QUOTED)}".'
    if not replies:
        return met
    reply = max(replies, key=lambda each: each.score)
    return f"{met} The turn's reply then said: {snippet(one_line(reply.text), _QUOTED)}"
