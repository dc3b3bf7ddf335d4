"""Teammates' work: when a prompt asks about it, and once when it touches the same files."""

import re
import zlib
from collections.abc import Iterator, Sequence

from sessions_app.block import Entry, Section
from sessions_app.recall.request import Asking, Told
from sessions_app.recall.threads import when
from sessions_app.staleness.citations import paths_in
from sessions_app.team.work import RECENT, Work, open_work_of_others, recent_work

_MOST = 3
_FILES = 5
_PROMPT_READ = 500
_QUESTION = re.compile(
    r"\b(?:(?:is|was|has) (?:any|some)(?:one|body)|who(?:['’]s| is| was| has| else is)?)"
    r"(?: (?:else|already|currently|still|been|here|on the team))* "
    r"(?:work(?:ing|ed|s) on|look(?:ing|ed) (?:at|into)|touch(?:ing|ed)|on(?= what)) "
    r"(?P<topic>[^?\n]{1,200})",
    re.IGNORECASE,
)
_NO_TOPIC = re.compile(r"(?:what|anything|something|this|that|it)\b(?! (?!right|now|today))", re.I)


def for_prompt(asking: Asking) -> Iterator[Entry]:
    text = asking.request.text[:_PROMPT_READ]
    if asked := _QUESTION.search(text):
        topic = "" if _NO_TOPIC.match(asked["topic"]) else asked["topic"]
        found = recent_work(asking.actor, [asking.project], topic, limit=_MOST, others=True)
        yield from (Entry(Section.TEAMMATES, _line(work, work.files)) for work in found)
        if not found:
            nothing = f"No teammate's summary or shared history of {RECENT.days} days matches."
            yield Entry(Section.TEAMMATES, nothing)
    elif asking.request.briefing:
        yield from for_files(asking, paths_in(text))


def for_files(asking: Asking, paths: Sequence[str]) -> Iterator[Entry]:
    if not (paths and asking.actor.attended and asking.request.attended):
        return
    for work in open_work_of_others(asking.actor, asking.project):
        # A session's id can be longer than a mark may be.
        name = f"@{zlib.crc32(work.session.id.encode()):x}"
        common = [path for path in work.files if path in paths]
        if common and name not in asking.told:
            line = f"{_line(work, common)}. Tell the user before you change the same."
            yield Entry(Section.TEAMMATES, line, (Told.NEWS.mark(name),))


def _line(work: Work, files: Sequence[str]) -> str:
    session = work.session
    facts = (session.branch, when(session.last_activity_at), "still open" * work.is_open)
    line = f"{session.author} ({', '.join(filter(None, facts))})"
    line += f': "{work.goal}"' if work.goal else ""
    more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
    return f"{line}; files: {', '.join(files[:_FILES])}{more}" if files else line
