"""Stores history's entries and passages. Call all of this inside `writing_to`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memories.search.analysis import ANALYSER_VERSION, term_of
from memories.search.entries import pack
from memories.search.passages import split
from memories.search.removals import note_removal
from memories.sweeps import wake
from memories.transactions import writing_to
from sessions_app.models import HistoryEntry, Passage

SWEEP = "history_backlog"
NO_MODEL = "-"  # In place of a model's name, for a passage that needs no vector.

_FILES_NAMED = 20


class Text(NamedTuple):
    role: Passage.Role
    text: str


def branch_term(branch: str) -> int:
    return term_of(f"branch {branch}")


def file_term(path: str) -> int:
    return term_of(f"file {path}")


def edit_term(path: str) -> int:
    return term_of(f"edit {path}")


def store(entry: HistoryEntry, texts: Iterable[Text], read_files: Sequence[str] = ()) -> None:
    """Saves the entry with these texts. A passage that is unchanged keeps its vector."""
    is_new = entry._state.adding
    stored = [] if is_new else entry.passages.defer("vector")
    old = {_identity(passage): passage for passage in stored}
    wanted = {_identity(passage): passage for passage in passages_of(entry, texts, read_files)}
    with writing_to(entry.project) as entry.revision:
        entry.save(force_insert=is_new)
        moved = []
        for identity, passage in wanted.items():
            if (kept := old.get(identity)) and kept.position != passage.position:
                kept.position = passage.position
                moved.append(kept)
        Passage.objects.bulk_update(moved, ["position"])
        Passage.objects.bulk_create(each for key, each in wanted.items() if key not in old)
        if gone := [each.id for key, each in old.items() if key not in wanted]:
            Passage.objects.filter(id__in=gone).delete()
            note_removal(entry.project, [entry.id], gone)
    wake(SWEEP)


def passages_of(
    entry: HistoryEntry, texts: Iterable[Text], read_files: Sequence[str] = ()
) -> list[Passage]:
    """Unsaved. Each holds the branch as a term, and the last one holds the files."""
    branch = [branch_term(entry.branch)] if entry.branch else []
    passages = [_passage(entry, role, part, branch) for role, text in texts for part in split(text)]
    if entry.files or read_files:
        touched = {file_term(tail) for path in (*entry.files, *read_files) for tail in _tails(path)}
        filters = [*branch, *sorted(touched), *map(edit_term, entry.files)]
        names = "\n".join(entry.files[:_FILES_NAMED])
        passages.append(_passage(entry, Passage.Role.FILES, names, filters, NO_MODEL))
    for position, passage in enumerate(passages):
        passage.position = position
    return passages


def _passage(
    entry: HistoryEntry, role: Passage.Role, text: str, filters: list[int], model: str = ""
) -> Passage:
    terms, length = pack(text, filters)
    return Passage(
        entry=entry,
        role=role,
        text=text,
        terms=terms,
        length=length,
        analyser=ANALYSER_VERSION,
        model=model,
    )


def _identity(passage: Passage) -> tuple[str, str, bytes]:
    return str(passage.role), passage.text, bytes(passage.terms)


def _tails(path: str) -> Iterator[str]:
    """`src/api/views.py` is also asked for as `api/views.py` and as `views.py`."""
    names = path.split("/")
    yield path
    yield from ("/".join(names[-count:]) for count in range(1, min(len(names), 4)))
