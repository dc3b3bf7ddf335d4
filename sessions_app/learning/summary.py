"""A plain summary for a session that nobody summarised. It quotes nothing that a tool returned."""

from dataclasses import replace

from django.db.models.functions import Left

from memories import limits
from memories.access import ActorKind
from memories.errors import Held
from rembric_client.text import one_line, snippet
from sessions_app.extraction import commands, prose, rules
from sessions_app.extraction.episodes import Step, step_of
from sessions_app.extraction.typed import typed_lines
from sessions_app.learning.lessons import learner
from sessions_app.models import Event, Session
from sessions_app.prompts.authorship import Origin, authorship_of
from sessions_app.prompts.subjects import is_filler, subject_of
from sessions_app.summaries import write_summary

_LINE = 240
_LINES = 6
_FILES = 20
_MESSAGES_READ = 200
_CALLS_READ = 300


def summarise(session: Session) -> None:
    if session.summary_final or not (sections := _sections(session)):
        return
    text = "\n\n".join(
        f"## {heading}\n" + "\n".join(f"- {line}" for line in lines)
        for heading, lines in sections.items()
        if lines
    )
    write_draft(session, text, snippet(sections["Goal"][0], limits.TITLE))


def write_draft(session: Session, text: str, title: str | None = None) -> None:
    """A summary that never replaces the agent's own."""
    # As the session's own agent, so that a project that holds agents' text holds this too.
    actor = replace(
        learner(session.principal.person_id),
        kind=ActorKind.AGENT,
        principal_id=session.principal_id,
    )
    try:
        write_summary(actor, session, summary=text[: limits.SUMMARY], title=title, final=False)
    except Held:
        return


def _sections(session: Session) -> dict[str, list[str]]:
    events = session.events.order_by("at", "id")
    spoken = events.filter(subagent="").values_list(Left("text", 4 * _LINE), flat=True)
    prompts = spoken.filter(kind=Event.Kind.PROMPT)[:_MESSAGES_READ]
    requests = [text for text in prompts if not is_filler(text)]
    tasks = [text for text in requests if not subject_of(text).is_chore]
    asked = _distinct([_request(text) for text in tasks or requests])
    if not asked:
        return {}
    replies = list(spoken.filter(kind=Event.Kind.REPLY).reverse()[:_LINES])[::-1]
    calls = list(events.filter(kind=Event.Kind.TOOL).reverse()[:_CALLS_READ])[::-1]
    steps = [step_of(call) for call in calls if not call.data.get("interrupted")]
    latest: dict[tuple[str, ...], tuple[str, Step]] = {
        commands.task_of(last): (f"`{snippet(one_line(last.text), _LINE)}`", step)
        for step in steps
        for last in commands.actions_of(step.command)[-1:]
    }
    failing = [text for text, step in latest.values() if commands.has_failed(step)]
    passing = [text for text, step in latest.values() if commands.has_passed(step)]
    return {
        "Goal": asked[:1] + asked[1:][1 - _LINES :],
        "Accomplished": _distinct([_opening(text) for text in replies]),
        "Verified": [f"{text} succeeded." for text in passing[-_LINES:]],
        "Unfinished": [f"{text} failed when it was last run." for text in failing[-_LINES:]],
        "Files": _distinct([path for s in steps for path in commands.files_written(s)])[:_FILES],
    }


def _request(prompt: str) -> str:
    """The whole project reads a summary, so it leaves out pastes, and the person's own rules."""
    if (authored := authorship_of(prompt)).origin == Origin.PLAN:
        return snippet(authored.title, _LINE)
    own = [finding.gist for finding in rules.find_rules(prompt, branch="any")]
    lines = map(prose.sentences, typed_lines(prompt))
    kept = (" ".join(s for s in line if not any(rule in s for rule in own)) for line in lines)
    return _opening("\n".join(kept))


def _opening(text: str) -> str:
    paragraph = next((line for line in prose.prose_lines(text) if line.strip("# \t")), "")
    return snippet(one_line(" ".join(prose.sentences(paragraph))), _LINE)


def _distinct(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, lines)))
