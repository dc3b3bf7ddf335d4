"""The person's open threads of work: this branch's first, each with its branch and age."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.timesince import timesince

from memories import clock
from rembric_client.text import one_line, snippet
from sessions_app.block import Entry, Section
from sessions_app.history import excerpts
from sessions_app.history.search import Found, HistoryQuery, load_found, search_history
from sessions_app.models import Event, HistoryEntry, Passage, Session, Turn
from sessions_app.prompts.authorship import Origin
from sessions_app.prompts.subjects import topic_picked_up
from sessions_app.recall import leads
from sessions_app.recall.request import Asking, Told
from sessions_app.recall.selection import Selection
from sessions_app.summary_merge import sections

RECENT_WORK = timedelta(days=30)
THREADS = 3
MOST_THREADS = 4  # If the prompt bears on so many.
OTHER_THREADS = 2

_SESSIONS_READ = 20
_STILL_OPEN = 5  # Work that this many later sessions have passed by is not unfinished any more.
_RELATED = 0.15  # At this chance, a first prompt is taken to go on with a thread.
_SAID = 130
_SAME = 60  # A quotation that opens with so many of the same characters is a repeat.
_SUMMARISED = 300
_FILES = 3
_NOTHING = ("", "none", "nothing", "n/a")


@dataclass(frozen=True)
class _Thread:
    session: Session
    match: Found | None = None  # What the prompt bears on, if anything in it.


def thread_entries(asking: Asking, selection: Selection) -> Iterator[Entry]:
    recent, branch = _recent_sessions(asking), asking.request.branch
    sessions = list(recent[:_SESSIONS_READ])
    if branch and len(sessions) == _SESSIONS_READ:  # Other branches may have filled the list.
        on_branch = recent.filter(
            Exists(Turn.objects.filter(session=OuterRef("pk"), branch=branch))
        )
        sessions += [each for each in on_branch[:_STILL_OPEN] if each not in sessions]
    elsewhere = _elsewhere(asking, sessions)
    here = [each for each in sessions if each not in elsewhere]
    matches = _matches(selection, {each.id for each in here})
    unfinished = [each for each in here[:_STILL_OPEN] if _summary_of(each)[1]]
    related = [each for id in matches for each in here if each.id == id]
    chosen = list(dict.fromkeys([*unfinished[:2], *here[:1], *related]))[:MOST_THREADS]
    chosen += [each for each in here if each not in chosen][: max(0, THREADS - len(chosen))]
    for place, session in enumerate(chosen):
        yield from _account(_Thread(session, matches.get(session.id)), is_first=not place)
    by_branch = {each.branch: each for each in reversed(elsewhere)}
    for session in [each for each in elsewhere if each in by_branch.values()][:OTHER_THREADS]:
        goal, _ = _ends_of(session)
        asked = excerpts.asked_in(goal, _SAID) if goal else ""
        yield Entry(Section.OTHER_THREADS, f'{_heading(session)} user: "{asked or session}"')


def picked_up(asking: Asking) -> list[Entry]:
    """The thread that the prompt names, on whichever branch."""
    topic = topic_picked_up(asking.request.text)
    if not topic:
        return []
    query = HistoryQuery(topic, start=clock.now() - RECENT_WORK, kind="exchange", limit=30)
    sessions = _recent_sessions(asking).in_bulk()
    found = search_history(asking.actor, asking.project, query).found
    words = "|".join(re.escape(word.strip("-`")) for word in topic.split())
    # "The since thing" is `--since`, and not every sentence that has the word.
    as_code = re.compile(rf"(?:--|[`_./])(?:{words})\b|\b(?:{words})[_(=`]", re.IGNORECASE)
    named = [
        (any(as_code.search(passage.text) for passage in each.passages), each)
        for each in found
        if each.entry.session_id in sessions and _holds_words(each, topic)
    ]
    if not named:
        return []
    _, best = max(named, key=lambda pair: pair[0])
    return list(_account(_Thread(sessions[best.entry.session_id], best), is_first=True))


def when(moment: datetime) -> str:
    is_recent = moment > clock.now() - timedelta(minutes=1)
    return "a moment ago" if is_recent else f"{timesince(moment, depth=1)} ago"


def _holds_words(found: Found, topic: str) -> bool:
    text = " ".join(passage.text for passage in found.passages).casefold()
    return all(word.strip("-`")[:5] in text for word in topic.casefold().split())


def _requests(session: Session | OuterRef) -> QuerySet[HistoryEntry]:
    """The exchanges in which the person asked for something."""
    prompts = Passage.objects.filter(entry=OuterRef("pk"), role=Passage.Role.PROMPT)
    asked = (Origin.PERSON, Origin.COMMAND, Origin.PLAN)
    exchanges = HistoryEntry.objects.filter(session=session, kind=HistoryEntry.Kind.EXCHANGE)
    return exchanges.filter(Exists(prompts), origin__in=asked).order_by("occurred_at")


def _recent_sessions(asking: Asking) -> QuerySet[Session]:
    own = Session.objects.live().filter(
        project=asking.project,
        principal__person=asking.actor.keyboard_person_id,
        attended=True,
        last_activity_at__gte=clock.now() - RECENT_WORK,
    )
    telling = own.filter(Exists(_requests(OuterRef("pk")))) | own.filter(summary_final=True)
    return telling.exclude(id=asking.request.session).attributed().order_by("-last_activity_at")


def _elsewhere(asking: Asking, sessions: list[Session]) -> list[Session]:
    """Those on another branch. In another folder too, if they are running or this has no branch."""
    request = asking.request
    doubtful = [each.id for each in sessions if each.is_active or not request.branch]
    starts = Event.objects.filter(
        session__in=[*doubtful, request.session], kind=Event.Kind.SESSION_START
    )
    folders = dict(starts.order_by("at").values_list("session", "data__cwd")) if doubtful else {}
    own_folder = request.cwd or folders.get(request.session)
    return [
        each
        for each in sessions
        if (each.branch and request.branch and each.branch != request.branch)
        or (
            own_folder
            and folders.get(each.id) not in (None, "", own_folder)
            and (each.is_active or each.branch)
        )
    ]


def _matches(selection: Selection, session_ids: set[str]) -> dict[str, Found]:
    """By session, the likeliest exchange that is not a lead already."""
    likely = [
        each.id for each in selection.history if each.chance >= _RELATED and not each.is_shown
    ]
    matches: dict[str, Found] = {}
    for found in selection.load(likely):
        entry = found.entry
        if entry.session_id in session_ids and entry.kind == HistoryEntry.Kind.EXCHANGE:
            matches.setdefault(entry.session_id or "", found)
    return matches


def _account(thread: _Thread, *, is_first: bool) -> Iterator[Entry]:
    session, heading = thread.session, _heading(thread.session)
    summary, unfinished = _summary_of(session)
    match, state = thread.match, ""
    if is_first or match is None:
        state = (
            f"{heading} {summary}" if summary else _progress(session, heading, is_first=is_first)
        )
        yield Entry(Section.STOPPED, state)
    if match and not (state and excerpts.line_of(match, _SAID).strip("…")[:_SAME] in state):
        id, place = match.entry.id, "(in that session)" if state else heading
        line = f"[{id}] {place} {leads.quotation(match, leads.QUOTED)}"
        yield Entry(Section.STOPPED, line, (Told.LEAD.mark(id),))
    if unfinished:
        place = f"{session.branch}, " if session.branch else ""
        yield Entry(Section.UNFINISHED, f"({place}{when(session.last_activity_at)}) {unfinished}")


def _progress(session: Session, heading: str, *, is_first: bool) -> str:
    """How it began and how it ended. It quotes nothing that a tool returned."""
    goal, last = _ends_of(session)
    if goal is None or last is None:
        return f"{heading} {session}"
    asked = f'{leads.asker_of(goal)}: "{excerpts.asked_in(goal, _SAID)}"'
    parts = [f"[{last.entry.id}] {heading} {asked}"]
    if replies := [each.text for each in last.passages if each.role == Passage.Role.REPLY]:
        parts.append(f'agent, last: "{snippet(excerpts.plain(replies[0]), _SAID)}"')
    if is_first:
        if files := last.entry.files or goal.entry.files:
            parts.append(f"edited: {', '.join(files[:_FILES])}")
        calls = session.events.filter(kind=Event.Kind.TOOL, data__category="shell")
        if (call := calls.only("data", "session").order_by("at").last()) and call.failed:
            parts.append(f"last command failed: {snippet(one_line(call.command), _SAID)}")
    return "; ".join(parts)


def _ends_of(session: Session) -> tuple[Found | None, Found | None]:
    requests = _requests(session).values_list("id", flat=True)
    ids = [id for id in (requests.first(), requests.last()) if id]
    found = load_found(list(dict.fromkeys(ids)), {})
    return (found[0], found[-1]) if found else (None, None)


def _summary_of(session: Session) -> tuple[str, str]:
    """Of a summary that somebody wrote: its opening, and what it leaves unfinished."""
    parts = sections(session.summary or "") if session.summary_final else []
    parts = [part for part in parts if part.body.strip(" \t\r\n-*.()").casefold() not in _NOTHING]
    left = [part for part in parts if part.key.startswith("unfinished")]
    told = [
        f"{part.name}: " * bool(part.name) + snippet(part.body.strip(), _SUMMARISED)
        for part in parts
        if part not in left
    ]
    return " ".join(told[:2]), " ".join(snippet(p.body.strip(), 2 * _SUMMARISED) for p in left)


def _heading(session: Session) -> str:
    facts = (session.branch, when(session.last_activity_at), session.agent)
    return f"({', '.join(filter(None, facts))}{', still open' * session.is_active})"
