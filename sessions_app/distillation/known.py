"""The memories that a session may repeat or outdate."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from memories import limits
from memories.access import Actor
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from memories.search.query import Query, search_memories
from sessions_app.distillation.transcript import Message
from sessions_app.models import Session

_SEARCHES = 40
_HITS = 4
_QUERY_LENGTH = 2_000


def known_memories(actor: Actor, session: Session, messages: Sequence[Message]) -> list[Memory]:
    """What the session itself saved or taught, then each message's best match, and so on."""
    project = session.project
    private = list(actor.projects().filter(owner=session.principal.person_id))
    active = Memory.objects.active().filter(project__in=[project, *private])
    own = active.filter(session=session) | active.filter(lessons__turns__session=session)
    queries = [
        Query(text=message.text[:_QUERY_LENGTH], limit=_HITS)
        for message in messages[:: len(messages) // _SEARCHES + 1]
    ]
    pages = [search_memories(actor, [project, *private], query).hits for query in queries]
    found = [hit.memory for hit in chain.from_iterable(zip_longest(*pages)) if hit]
    known = dict.fromkeys([*own.distinct().newest_first()[: limits.DISTILLER_KNOWN], *found])
    # Of private memories only rules, lest a private note be reworded into the whole project's.
    return [
        memory
        for memory in known
        if memory.project_id == project.id
        or (memory.type in RULE_TYPES and memory.only_in_id in (None, project.id))
    ][: limits.DISTILLER_KNOWN]
