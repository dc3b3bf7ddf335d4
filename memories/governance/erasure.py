"""Removing text for good.

A model's `policy` names the fields that may quote it. A table whose rows depend on an erasable row
without a cascade listens to `erasing`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Q
from django.dispatch import Signal
from django.utils.crypto import salted_hmac

from memories import journal, limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.governance import quotes, text_tables
from memories.governance.quotes import MARK as MARK
from memories.governance.quotes import Phrase
from memories.governance.text_tables import Table
from memories.governance.text_tables import holds_text as holds_text
from memories.governance.text_tables import scrubbed as scrubbed
from memories.lib.text import comparable
from memories.models import ErasedText, JournalEntry, Memory, Project, Prompt, Proposal, Relation
from memories.search.indexing import force_rebuild
from memories.transactions import compact, writing, writing_to_all

BACKUP_WARNING = "Backups and exports made before now still hold the text."

erasing = Signal()  # The sender is a model. ids: its rows that this transaction is about to erase.

Rows = models.QuerySet[Any]
Remover = Callable[[Rows], object]
Key = tuple[Table, Any]


class Erasable(NamedTuple):
    kind: str
    title: str
    text: str
    remove: Remover


class Found(NamedTuple):
    """Where a text stands. Nothing has been changed."""

    phrases: list[Phrase]
    keys: list[Key]  # The memories and prompts, which can only go whole.
    quotes: dict[str | None, Counter[Table]]  # The other rows, counted by project.


class Erased(NamedTuple):
    entry: JournalEntry
    rows: int
    quotes: int
    compacted: bool
    left: int = 0  # Memories and prompts that hold the text, and were not chosen.
    passed_over: bool = False  # Projects that were not chosen may still quote it.

    @property
    def warning(self) -> str:
        left = f"Memories and prompts that still hold the text: {self.left:,}. "
        files = "The database's own files may hold old copies until it is compacted. "
        elsewhere = "It was marked only in the projects that you chose. "
        remarks = {left: self.left, elsewhere: self.passed_over, files: not self.compacted}
        return "".join(words for words, applies in remarks.items() if applies) + BACKUP_WARNING


_erasables: dict[Table, Erasable] = {}


def erasable(
    model: type[models.Model],
    kind: str,
    *,
    title: str = "title",
    text: str,
    remove: Remover = lambda rows: rows.delete(),
) -> None:
    """Registers a model, with a `project`, whose rows an administrator may pick for erasure."""
    _erasables[model] = Erasable(kind, title, text, remove)


def find_quotes(actor: Actor, rows: Sequence[Any]) -> Found:
    """What `erase` would mark, and the memories and prompts of any project that quote the rows."""
    _require_erasable(actor, rows)
    spared = _keys_of(rows)
    phrases = _phrases(_texts_of(rows))
    keys = [key for key in _whole_rows(phrases) if key not in spared]
    return Found(phrases, keys, _counted(_quotable(rows), _homes_of(rows), spared))


def find_phrase(actor: Actor, phrase: str) -> Found:
    actor.require_administrator()
    phrase = checked_phrase(phrase)
    phrases = quotes.spellings(phrase, limits.ERASED_QUOTE_MIN)
    marked = quotes.spellings(phrase, limits.ERASED_PIECE_MIN)
    return Found(phrases, _whole_rows(phrases), _counted(marked, None))


def erase(
    actor: Actor, rows: Sequence[Any], reason: str | None = None, *, also: Collection[str] = ()
) -> Erased:
    """Erases memories, prompts, proposals or sessions, and quotes of them in their projects.

    Of the memories and prompts that quote them, those go too whose ids are in `also`.
    """
    _require_erasable(actor, rows)
    phrases = _phrases(_texts_of(rows))
    chosen = [key for key in _whole_rows(phrases if also else []) if key[1] in also]
    erased = _erase(actor, list(dict.fromkeys([*rows, *rows_of(chosen)])), reason)
    return erased._replace(left=len(_whole_rows(phrases)))


def erase_phrase(
    actor: Actor,
    phrase: str,
    reason: str | None = None,
    *,
    only: Collection[str] | None = None,
    project_ids: Collection[str] | None = None,
) -> Erased:
    """Erases a secret from every project, with each memory and prompt that holds it.

    `only` narrows those to the ones with these ids, and `project_ids` narrows where it is marked.
    """
    actor.require_administrator()
    phrase = checked_phrase(phrase)
    phrases = quotes.spellings(phrase, limits.ERASED_QUOTE_MIN)
    chosen = [key for key in _whole_rows(phrases) if only is None or key[1] in only]
    erased = _erase(actor, rows_of(chosen), reason, phrase, project_ids)
    return erased._replace(left=len(_whole_rows(phrases)), passed_over=project_ids is not None)


def checked_phrase(phrase: str) -> str:
    phrase = phrase.strip()
    is_short = len(quotes.folded(phrase)) < limits.ERASED_PHRASE_MIN
    if is_short or len(phrase) > limits.MEMORY_CONTENT or "\0" in phrase:
        raise InvalidInput(
            f"phrase: give from {limits.ERASED_PHRASE_MIN} letters or digits to "
            f"{limits.MEMORY_CONTENT:,} characters."
        )
    return phrase


def rows_of(keys: Sequence[Key]) -> list[Any]:
    """Those that still exist."""
    found = {
        model: model._base_manager.in_bulk([pk for each, pk in keys if each is model])
        for model in {model for model, _ in keys}
    }
    return [found[model][pk] for model, pk in keys if pk in found[model]]


def was_erased(text: str) -> bool:
    """Whether this content was erased, whatever its case or spacing."""
    return bool(erased_among([text]))


def erased_among(texts: Iterable[str]) -> set[str]:
    digests = {text: _digest(text) for text in texts}
    known = ErasedText.objects.in_bulk(list(digests.values()))
    return {text for text, digest in digests.items() if digest in known}


def _require_erasable(actor: Actor, rows: Sequence[Any]) -> None:
    actor.require_administrator()
    if not rows:
        raise InvalidInput("Choose something to erase.")
    for project in Project.objects.filter(id__in=_homes_of(rows)):
        actor.require_read(project)


def _erase(
    actor: Actor,
    rows: Sequence[Any],
    reason: str | None,
    phrase: str = "",
    project_ids: Collection[str] | None = None,
) -> Erased:
    """The rows go last, so that an erasure which was interrupted can be asked for again."""
    projects = list(Project.objects.filter(id__in=_homes_of(rows)))
    named = quotes.spellings(phrase, limits.ERASED_PIECE_MIN) if phrase else []
    searches: list[tuple[list[Phrase], Collection[str] | None]]
    searches = [(_quotable(rows), _homes_of(rows)), (named, project_ids)]
    owner = projects[0] if len(projects) == 1 and not phrase else None
    for phrases, _ in searches:
        reason = quotes.without(reason, phrases)
    with writing():
        entry = journal.record(actor, "erase", owner, reason=reason, undoable=False)

    numbers, spared = text_tables.last_numbers(), _keys_of(rows) | _proposals_of(rows)
    count = sum(text_tables.scrub(phrases, where, spared=spared) for phrases, where in searches)
    with writing_to_all(projects):
        _remove(rows, entry)
        texts = _texts_of(rows) | {phrase} - {""}
        ErasedText.objects.bulk_create(
            [ErasedText(digest) for digest in set(map(_digest, texts))], ignore_conflicts=True
        )
        for project in projects:
            force_rebuild(project)
    # Agents went on working, and may have been shown the rows meanwhile.
    count += sum(text_tables.scrub(phrases, where, numbers) for phrases, where in searches)
    return Erased(entry, len(rows), count, compact())


def _remove(rows: Sequence[Any], entry: JournalEntry) -> None:
    for model, registered in _erasables.items():
        if ids := [row.pk for row in rows if type(row) is model]:
            states = {"erased": False}, {"erased": True}
            journal.extend(entry, [journal.change(registered.kind, id, *states) for id in ids])
            erasing.send(model, ids=ids)
            registered.remove(model._base_manager.filter(pk__in=ids))


def _proposals_of(rows: Sequence[Any]) -> set[Key]:
    """Those that made the rows. They are known by their text, so it must last until they go."""
    texts = _texts_of(rows)
    same = Proposal.objects.filter(project__in=_homes_of(rows), text__in=texts)
    return {(Proposal, pk) for pk in same.values_list("pk", flat=True)}


def _whole_rows(phrases: Sequence[Phrase]) -> list[Key]:
    tables = text_tables.tables(whole=True)
    return [(model, pk) for model in tables for pk, _ in sorted(text_tables.hits(model, phrases))]


def _counted(
    phrases: Sequence[Phrase], project_ids: Collection[str] | None, spared: Collection[Key] = ()
) -> dict[str | None, Counter[Table]]:
    counts: dict[str | None, Counter[Table]] = defaultdict(Counter)
    for model in text_tables.tables(whole=False):
        for hit in text_tables.hits(model, phrases, project_ids):
            if (model, hit.pk) not in spared:
                counts[hit.project_id][model] += 1
    return dict(counts)


def _quotable(rows: Sequence[Any]) -> list[Phrase]:
    """Their texts and titles. A title that another memory still bears is no secret."""
    titles = {getattr(row, _erasables[type(row)].title) or "" for row in rows}
    others = Memory.objects.filter(project__in=_homes_of(rows), title__in=titles)
    spared = _keys_of(rows)
    borne = {title for id, title in others.values_list("id", "title") if (Memory, id) not in spared}
    return _phrases(_texts_of(rows) | titles - borne)


def _phrases(texts: Iterable[str]) -> list[Phrase]:
    return [Phrase(text) for text in texts if len(text) >= limits.ERASED_QUOTE_MIN]


def _texts_of(rows: Sequence[Any]) -> set[str]:
    return {getattr(row, _erasables[type(row)].text) or "" for row in rows} - {""}


def _homes_of(rows: Sequence[Any]) -> set[str]:
    return {row.project_id for row in rows}


def _keys_of(rows: Sequence[Any]) -> set[Key]:
    return {(type(row), row.pk) for row in rows}


def _digest(text: str) -> str:
    return salted_hmac("rembric.erasure.1", comparable(text), algorithm="sha256").hexdigest()


def _remove_memories(memories: Rows) -> None:
    Relation.objects.filter(Q(source__in=memories) | Q(target__in=memories)).delete()
    Proposal.objects.filter(memories__in=memories, status=Proposal.Status.PENDING).filter(
        ~Q(kind="memory_save")
    ).delete()
    for memory in memories:
        Proposal.objects.filter(
            memories=memory, kind="memory_save", title=memory.title, text=memory.content
        ).delete()
        for successor in memory.successors.all():
            successor.replaces.add(*memory.replaces.exclude(id=successor.id))
    memories.delete()


def _remove_prompts(prompts: Rows) -> None:
    for prompt in prompts:
        prompt.project.proposals.filter(kind="prompt_save", text=prompt.content).delete()
    prompts.delete()


erasable(Memory, "memory", text="content", remove=_remove_memories)
erasable(Prompt, "prompt", text="content", remove=_remove_prompts)
erasable(Proposal, "proposal", text="text")
