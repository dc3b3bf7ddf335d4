"""One dated line from history, worded as what was said then."""

from collections.abc import Iterator, Sequence

import numpy as np

from sessions_app.block import Entry, Section
from sessions_app.history import excerpts
from sessions_app.history.entries import edit_term
from sessions_app.history.search import Found, load_found
from sessions_app.models import HistoryEntry, Passage
from sessions_app.prompts.authorship import Origin
from sessions_app.recall.request import Asking, Told
from sessions_app.recall.selection import Selection, Verdict, history_scope

QUOTED = 230
ASKED = 70
FILE_LEADS = 3  # In one conversation, which may read hundreds of files.

_EDITS_READ = 8
_FEW_FILES = 4  # A change to more files explains none of them.
_SPEAKERS = {Passage.Role.REPLY: "agent", Passage.Role.ERROR: "error"}


def for_prompt(asking: Asking, selection: Selection) -> Iterator[Entry]:
    chosen = [each.id for each in selection.history if each.verdict == Verdict.CHOSEN]
    for found in selection.load(chosen):
        if not is_pasted(found, asking.request.text):
            yield Entry(Section.LEADS, _line(asking, found), (Told.LEAD.mark(found.entry.id),))


def is_pasted(found: Found, prompt: str) -> bool:
    return excerpts.line_of(found, QUOTED).strip("…") in excerpts.plain(prompt)


def for_files(asking: Asking, paths: Sequence[str]) -> Iterator[Entry]:
    """The latest small change to one of the files that came with a reason."""
    given = sum(told == Told.FILE_LEAD for told in asking.told.values())
    if given >= FILE_LEADS or not paths or (scope := history_scope(asking)) is None:
        return
    edits = np.logical_or.reduce([scope.holding(edit_term(path)) for path in paths])
    edits &= scope["present"] & ~scope["automatic"]
    rows = np.flatnonzero(edits & (scope["session"] != hash(asking.request.session or None)))
    latest = rows[np.argsort(-scope["occurred"][rows])[:_EDITS_READ]]
    for found in load_found([scope.id_at(row) for row in latest.tolist()], {}):
        entry = found.entry
        told = (each for each in found.passages if each.role != Passage.Role.PROMPT)
        reason = next((each for each in told if excerpts.REASON.search(each.text)), None)
        if reason and len(entry.files) <= _FEW_FILES:
            if entry.id not in asking.told:
                quote = excerpts.line_of(found, QUOTED, reason)
                path = next((each for each in paths if each in entry.files), paths[0])
                line = f'{_heading(asking, entry)}, changing {path}: "{quote}"'
                yield Entry(Section.LEADS, line, (Told.FILE_LEAD.mark(entry.id),))
            return


def quotation(found: Found, length: int, teammate: str = "") -> str:
    """Who said what. It comes with the start of the prompt, which tells what it was about."""
    best = excerpts.best_excerpt(found)
    quote = excerpts.line_of(found, length, best)
    if best is None or best.role == Passage.Role.TEXT:
        return f'"{quote}"'
    asker, asked = asker_of(found), excerpts.asked_in(found, ASKED)
    is_request = asker in ("user", "plan")
    if teammate:  # To the model, "user" is the person in front of it.
        asker = teammate if asker == "user" else f"{teammate}'s {asker}"
    if best.role == Passage.Role.PROMPT:
        is_start = quote.startswith(asked.rstrip("…"))
        return f'{asker}: "{quote}"' if is_start else f'{asker}: "{asked} {quote}"'
    answer = f'{_SPEAKERS[Passage.Role(best.role)]}: "{quote}"'
    return f'{asker}: "{asked}" {answer}' if asked and is_request else answer


def asker_of(found: Found) -> str:
    return "user" if found.entry.origin in (Origin.PERSON, Origin.COMMAND) else found.entry.origin


def _line(asking: Asking, found: Found) -> str:
    teammate = "" if found.entry.person_id == asking.actor.person_id else found.entry.author
    return f"{_heading(asking, found.entry)} {quotation(found, QUOTED, teammate)}"


def _heading(asking: Asking, entry: HistoryEntry) -> str:
    heading = f"[{entry.id}] {entry.occurred_at:%Y-%m-%d}"
    if entry.kind != HistoryEntry.Kind.EXCHANGE:
        heading += f" {entry.kind} by {entry.author}"
    elif entry.person_id != asking.actor.person_id:
        heading += f" in a teammate's session ({entry.author})"
    is_elsewhere = entry.branch not in ("", asking.request.branch)
    return f"{heading} on {entry.branch}" if is_elsewhere else heading
