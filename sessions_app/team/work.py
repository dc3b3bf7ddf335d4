"""Who is on what. It reads only the project's history: summaries, and shared exchanges."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from memories import clock, limits
from memories.access import Actor
from memories.extraction.entities import extract_entities
from memories.models import Project
from rembric_client.text import one_line, snippet
from sessions_app.history import excerpts
from sessions_app.history.search import HistoryQuery, load_found, search_histories
from sessions_app.models import HistoryEntry, Session, SessionQuerySet
from sessions_app.prompts.authorship import Origin
from sessions_app.prompts.subjects import subject_of
from sessions_app.summary_merge import sections

Kind = HistoryEntry.Kind

RECENT = timedelta(days=14)
OPEN = timedelta(days=1)  # A session that has been silent for longer is not being worked in.

_OPEN_READ = 30
_EXCHANGES_READ = 50  # Of each session.
_OPENING = 5  # The exchanges in which a session's task is looked for.
_REQUESTS = (Origin.PERSON, Origin.COMMAND, Origin.PLAN)
_GOAL = 160
_FILE_NAME = re.compile(r"(?<![\w./-])(?:[\w.@-]+/)*[\w@-][\w.@-]*\.[A-Za-z]\w*(?![\w/])")


@dataclass(frozen=True)
class Work:
    """`goal` and `files` are empty for a session that has told the project nothing."""

    session: Session
    goal: str
    files: list[str]

    @property
    def is_open(self) -> bool:
        return self.session.is_active and self.session.last_activity_at > clock.now() - OPEN


def recent_work(
    actor: Actor, projects: Sequence[Project], topic: str = "", *, limit: int, others: bool = False
) -> list[Work]:
    """On a topic, the open ones and then the best matches. Without, the latest."""
    sessions = _sessions(actor, projects, RECENT, others=others)
    if not topic:
        return _described(list(sessions.with_work()[:limit]))
    scores: dict[str | None, float] = {}
    for kind in (Kind.SUMMARY, Kind.EXCHANGE):
        query = HistoryQuery(topic, clock.now() - RECENT, kind=kind, limit=limits.HISTORY_PAGE)
        for found in search_histories(actor, projects, query).found:
            if found.entry.owner_id is None:
                scores.setdefault(found.entry.session_id, found.score)
    matching = list(sessions.filter(id__in=scores))
    matching.sort(key=lambda session: (not session.is_active, -scores[session.id]))
    return _described(matching[:limit])


def open_work_of_others(actor: Actor, project: Project) -> list[Work]:
    sessions = _sessions(actor, [project], OPEN, others=True)
    return _described(list(sessions.active()[:_OPEN_READ]))


def _sessions(
    actor: Actor, projects: Sequence[Project], within: timedelta, *, others: bool
) -> SessionQuerySet:
    for project in projects:
        actor.require_read(project)
    sessions = Session.objects.live().filter(
        project__in=projects,
        attended=True,
        kept_out=False,
        last_activity_at__gte=clock.now() - within,
    )
    if others:
        sessions = sessions.exclude(principal__person=actor.person_id or 0)
    return sessions.attributed().select_related("project").order_by("-last_activity_at")


def _described(sessions: list[Session]) -> list[Work]:
    if not sessions:
        return []
    newest = Window(RowNumber(), partition_by=["session", "kind"], order_by=F("occurred_at").desc())
    entries = (
        HistoryEntry.objects.filter(session__in=sessions, kind__in=(Kind.SUMMARY, Kind.EXCHANGE))
        .filter(owner=None)
        .annotate(place=newest)
        .filter(place__lte=_EXCHANGES_READ)
        .order_by("occurred_at")
    )
    summarised, opening = set(), {session.id: list[str]() for session in sessions}
    changed = {session.id: list[str]() for session in sessions}
    for id, session_id, kind, files in entries.values_list("id", "session", "kind", "files"):
        if kind == Kind.SUMMARY:
            summarised.add(session_id)
        else:
            opening[session_id].append(id)
            changed[session_id] += files
    asked = {session.id: list[str]() for session in sessions}
    for found in load_found([id for ids in opening.values() for id in ids[:_OPENING]], {}):
        if found.entry.origin in _REQUESTS and (prompt := excerpts.asked_in(found, _GOAL)):
            asked[str(found.entry.session_id)].append(prompt)
    described = []
    for session in sessions:
        goal, files = _read_summary(session) if session.id in summarised else ("", [])
        files = list(dict.fromkeys([*changed[session.id], *files]))
        described.append(Work(session, goal or _task_among(asked[session.id]), files))
    return described


def _task_among(prompts: list[str]) -> str:
    """The first with a subject, or else the first: a session may hold nothing but a chore."""
    return min(prompts, key=lambda prompt: not subject_of(prompt).is_searched, default="")


def _read_summary(session: Session) -> tuple[str, list[str]]:
    """Other text that is not final is a host's raw transcript, whose start says nothing."""
    if not (session.summary and (session.summary_final or session.has_automatic_summary)):
        return "", []
    parts = sections(session.summary)
    opening = next((line for part in parts for line in part.lines if line.strip(" -*\r\n")), "")
    listed = "".join(part.body for part in parts if part.key.startswith("files"))
    named = (each.value for each in extract_entities(session.summary) if each.kind == "path")
    goal = session.title if session.title_final and session.title else opening.lstrip(" -*")
    return snippet(one_line(goal), _GOAL), _FILE_NAME.findall(listed) or list(named)
