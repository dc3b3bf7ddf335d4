"""Finds a connection's project from the folder that its client has open.

The question goes out with the first tool listing, so its answer is normally stored before any tool
is called. A call that comes sooner waits for it briefly.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import unquote

from django.conf import settings

from memories import clock, projects
from memories.transactions import writing
from rembric.mcp.calls import Call
from rembric.mcp.replies import Message
from rembric.models import Connection

QUESTION_ID = "rembric-roots"
PATIENCE = timedelta(milliseconds=2500)
ASK_AGAIN_AFTER = timedelta(minutes=1)
_POLL_SECONDS = 0.02
_UNANSWERED = (Connection.Roots.WANTED, Connection.Roots.CHANGED)

# The answers need threads too. If every thread waited, none could arrive.
_waiting = threading.Semaphore(settings.THREADS // 2)


def are_awaited(call: Call) -> bool:
    connection = call.connection
    if connection is None or connection.roots not in _UNANSWERED:
        return False
    if call.fingerprint is not None:  # A bridge has looked already, and no folder may choose.
        return False
    if "text/event-stream" not in (call.header("Accept") or ""):
        return False
    return _question_is_due(connection) or _answer_is_due(connection)


def ask_before(call: Call, reply: Callable[[], Message], wait: bool) -> Iterator[Message]:
    assert call.connection is not None
    if _question_is_due(call.connection):
        call.remember(roots_asked_at=clock.now())
        yield {"jsonrpc": "2.0", "id": QUESTION_ID, "method": "roots/list"}
    if wait and _waiting.acquire(blocking=False):
        try:
            _await_answer(call.connection)
        finally:
            _waiting.release()
    yield reply()


def hear(call: Call, message: Message) -> None:
    """Takes in a notification or a response. Only those about roots mean anything to us."""
    connection = call.connection
    if connection is None or connection.roots == Connection.Roots.UNSUPPORTED:
        return
    if message.get("method") == "notifications/roots/list_changed":
        if connection.roots == Connection.Roots.ANSWERED:
            call.remember(roots=Connection.Roots.CHANGED, roots_asked_at=None)
    elif message.get("id") == QUESTION_ID:
        _store_answer(call, connection, slug_in(message.get("result")))


def slug_in(answer: Any) -> str | None:
    """The slug that the first root's folder suggests."""
    match answer:
        case {"roots": [{"uri": str(uri)}, *_]}:
            folder = re.split(r"[\\/]", unquote(uri).rstrip("\\/"))[-1]
            slug = re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")
            return slug if projects.SLUG_PATTERN.fullmatch(slug) else None
    return None


def _store_answer(call: Call, connection: Connection, slug: str | None) -> None:
    project = projects.find_live_project(call.actor, slug)
    row = Connection.objects.filter(id=connection.id)
    with writing():
        if project is not None:
            # Only the first answer chooses: a later one must never switch the project silently.
            undecided = row.filter(project=None, roots=Connection.Roots.WANTED)
            undecided.update(project=project, source=Connection.Source.ROOTS)
        row.update(roots=Connection.Roots.ANSWERED, suggested_slug=slug or "")


def _question_is_due(connection: Connection) -> bool:
    asked_at = connection.roots_asked_at
    return asked_at is None or clock.now() - asked_at > ASK_AGAIN_AFTER


def _answer_is_due(connection: Connection) -> bool:
    asked_at = connection.roots_asked_at
    return asked_at is not None and clock.now() - asked_at < PATIENCE


def _await_answer(connection: Connection) -> None:
    while connection.roots in _UNANSWERED and _answer_is_due(connection):
        time.sleep(_POLL_SECONDS)
        try:
            connection.refresh_from_db()
        except Connection.DoesNotExist:
            return
