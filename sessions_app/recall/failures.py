"""After a failed command: only what knows this very error."""

from collections.abc import Iterator

from sessions_app.block import Entry, Section
from sessions_app.extraction import errors, fixes
from sessions_app.learning import diagnosis
from sessions_app.recall.entries import entry_about
from sessions_app.recall.request import Asking


def entries_for_failure(asking: Asking, limit: int) -> Iterator[Entry]:
    """A fix is shown in full each time, and even if prompts have had no use for it."""
    actor, request = asking.actor, asking.request
    found = diagnosis.diagnose(actor, asking.projects, request.text, request.command, limit)
    error = errors.line_meant(request.text)
    for memory, known in found:
        if known and asking.reaches(memory):
            yield entry_about(asking, memory, error, in_full=True)
        elif asking.admits(memory) and diagnosis.quotes(memory, request.text):
            yield entry_about(asking, memory, error)
    if not any(known for _, known in found):
        yield from _last_time(asking)


def _last_time(asking: Asking) -> Iterator[Entry]:
    """What ended it in another session, if that was one plain thing and nothing else has."""
    request = asking.request
    repairs = diagnosis.own_repairs(asking.actor, asking.project, request.text)
    if len(repairs) != 1:
        return
    [repair] = repairs
    is_same = repair.task in fixes.tasks_of(request.command) and not errors.is_vague(repair.error)
    if is_same and repair.is_telling and repair.turn.session_id != request.session:
        yield Entry(Section.LAST_TIME, f"{repair.turn.started_at:%Y-%m-%d}: {repair.account}")
