"""Removing text for good.

Every table that holds people's or agents' text says so with `holds_text`. A table whose rows
depend on an erasable row without a cascade listens to `erasing`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.apps import apps
from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast
from django.dispatch import Signal
from django.utils.crypto import salted_hmac

from memories import journal, limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.models import (
    ErasedText,
    JournalEntry,
    Memory,
    Project,
    Prompt,
    Proposal,
    Relation,
)
from memories.policy import policy_of
from memories.search.indexing import force_rebuild
from memories.text import comparable
from memories.transactions import compact, writing_to_all
from rembric_client.text import one_line

MARK = "[erased]"
BACKUP_WARNING = "Backups and exports made before now still hold the text."

# How a block, a summary or a title ends what it shortens, and how the client marks a gap.
_CUT = re.compile(r"(\n\[… \d+ bytes cut …\]\n|…)")

erasing = Signal()  # The sender is a model. ids: its rows that this transaction is about to erase.
scrubbed = Signal()  # row: this transaction has taken a quote out of it.

Rows = models.QuerySet[Any]
Remover = Callable[[Rows], object]


class Holder(NamedTuple):
    fields: Sequence[str]
    project: str | None
    whole: bool


class Erasable(NamedTuple):
    kind: str
    title: str
    text: str
    remove: Remover


class Erased(NamedTuple):
    entry: JournalEntry
    rows: int
    quotes: int
    compacted: bool

    @property
    def warning(self) -> str:
        if self.compacted:
            return BACKUP_WARNING
        return (
            f"The database's own files may hold old copies until it is compacted. {BACKUP_WARNING}"
        )


HOLDERS: dict[type[models.Model], Holder] = {}
_erasables: dict[type[models.Model], Erasable] = {}


def holds_text(
    model: type[models.Model], *fields: str, project: str | None = "project", whole: bool = False
) -> None:
    """Registers text or JSON fields in which an erased text may be quoted.

    `project` is the path to the row's project. A quote is replaced by a mark, unless the rows are
    `whole`: those are never changed in place, so one that holds an erased phrase is erased itself.
    """
    HOLDERS[model] = Holder(fields, project, whole)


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


def erase(actor: Actor, rows: Sequence[Any], reason: str | None = None) -> Erased:
    """Erases memories, prompts, proposals or sessions, and quotes of them in their projects."""
    actor.require_administrator()
    if not rows:
        raise InvalidInput("Choose something to erase.")
    projects = list(Project.objects.filter(id__in={row.project_id for row in rows}))
    for project in projects:
        actor.require_read(project)
    return _erase(actor, projects, lambda: rows, None, reason)


def erase_phrase(actor: Actor, phrase: str, reason: str | None = None) -> Erased:
    """Erases a secret from every project, with each memory and prompt that holds it."""
    actor.require_administrator()
    phrase = checked_phrase(phrase)

    def holders() -> list[models.Model]:
        return [
            row
            for model, holder in HOLDERS.items()
            if holder.whole
            for row in holding(model, [phrase], fragment=limits.ERASED_QUOTE_MIN)
        ]

    return _erase(actor, list(Project.objects.all()), holders, phrase, reason)


def checked_phrase(phrase: str) -> str:
    phrase = phrase.strip()
    if not limits.ERASED_PHRASE_MIN <= len(phrase) <= limits.MEMORY_CONTENT or "\0" in phrase:
        raise InvalidInput(
            f"phrase: give {limits.ERASED_PHRASE_MIN} to {limits.MEMORY_CONTENT:,} characters."
        )
    return phrase


def was_erased(text: str) -> bool:
    """Whether this content was erased, whatever its case or spacing."""
    return bool(erased_among([text]))


def erased_among(texts: Iterable[str]) -> set[str]:
    digests = {text: _digest(text) for text in texts}
    known = ErasedText.objects.in_bulk(list(digests.values()))
    return {text for text, digest in digests.items() if digest in known}


def holding(
    model: type[models.Model],
    phrases: Sequence[str],
    projects: Collection[Project] | None = None,
    fragment: int = 0,
) -> Iterator[models.Model]:
    """The rows that quote any of the phrases, or at least `fragment` characters next to a cut."""
    holder = HOLDERS[model]
    rows = model._base_manager.alias(
        **{f"{name}_text": Cast(name, models.TextField()) for name in holder.fields}
    )
    if projects is not None and holder.project is not None:
        rows = rows.filter(**{f"{holder.project}__in": projects})
    for start in range(0, len(phrases), 50):
        batch = phrases[start : start + 50]
        likely = Q()
        ends = [end for each in batch for end in (each[:fragment], each[-fragment:])]
        for phrase in ends if fragment else batch:
            # JSON escapes all but the plainest characters, so the database looks only for those.
            plain = max(re.findall(r"[A-Za-z0-9 _.,-]{1,200}", phrase), key=len, default="")
            for name in holder.fields:
                likely |= Q(**{f"{name}_text__contains": plain})
        for row in rows.filter(likely):
            values = [getattr(row, name) for name in holder.fields]
            if _without(values, batch, fragment) != values:
                yield row


def _erase(
    actor: Actor,
    projects: list[Project],
    find: Callable[[], Sequence[Any]],
    phrase: str | None,
    reason: str | None,
) -> Erased:
    with writing_to_all(projects):
        rows = find()
        texts = {getattr(row, _erasables[type(row)].text) or "" for row in rows} - {""}
        titles = {getattr(row, _erasables[type(row)].title) or "" for row in rows}
        changes = [
            journal.change(_erasables[type(row)].kind, row.pk, {"erased": False}, {"erased": True})
            for row in rows
        ]
        owner = projects[0] if len(projects) == 1 else None
        entry = journal.record(actor, "erase", owner, changes, reason=reason, undoable=False)

        for model, registered in _erasables.items():
            if ids := [row.pk for row in rows if type(row) is model]:
                erasing.send(model, ids=ids)
                registered.remove(model._base_manager.filter(pk__in=ids))
        # A title that a successor still bears is no secret.
        kept = Memory.objects.filter(project__in=projects, title__in=titles)
        titles -= set(kept.values_list("title", flat=True))
        quoted = {text for text in texts | titles if len(text) >= limits.ERASED_QUOTE_MIN}
        named = {phrase} if phrase else set()
        touched = [project for project in projects if any(r.project_id == project.id for r in rows)]
        quotes = _scrub(quoted, touched) + _scrub(_reflowed(named), None, limits.ERASED_PHRASE_MIN)

        ErasedText.objects.bulk_create(
            [ErasedText(_digest(text)) for text in texts | named], ignore_conflicts=True
        )
        for project in touched:
            force_rebuild(project)
    return Erased(entry, len(rows), quotes, compact())


def _reflowed(phrases: set[str]) -> set[str]:
    """Also as they read once a block or a summary has put them on one line."""
    return phrases | {
        joint.join(filter(None, map(one_line, phrase.splitlines())))
        for phrase in phrases
        for joint in (" ", " ⏎ ")
    }


def _scrub(phrases: set[str], projects: Collection[Project] | None, fragment: int = 0) -> int:
    longest_first = sorted(phrases, key=len, reverse=True)
    count = 0
    for model, holder in HOLDERS.items():
        for row in () if holder.whole else holding(model, longest_first, projects, fragment):
            fields = {
                name: _without(getattr(row, name), longest_first, fragment)
                for name in holder.fields
            }
            if model is Proposal:
                fields["digest"] = ""
            changed = {name: value for name, value in fields.items() if value != getattr(row, name)}
            count += model._base_manager.filter(pk=row.pk).update(**changed)
            scrubbed.send(model, row=row)
    return count


def _without(value: Any, phrases: Sequence[str], fragment: int) -> Any:
    if isinstance(value, str):
        return _text_without(value, phrases, fragment)
    if isinstance(value, list):
        return [_without(item, phrases, fragment) for item in value]
    if isinstance(value, dict):
        return {
            _without(key, phrases, fragment): _without(item, phrases, fragment)
            for key, item in value.items()
        }
    return value


def _text_without(text: str, phrases: Sequence[str], fragment: int) -> str:
    """Windows line ends count as plain ones, since pasting changes one into the other."""
    rest = plain = text.replace("\r\n", "\n")
    phrases = [phrase.replace("\r\n", "\n") for phrase in phrases]
    for phrase in phrases:
        rest = rest.replace(phrase, MARK)
    for phrase in phrases if fragment else ():
        rest = _without_fragments(rest, phrase, fragment)
    return text if rest == plain else rest


def _without_fragments(text: str, phrase: str, shortest: int) -> str:
    """A cut through the phrase leaves its start before the cut, or its end after it."""
    pieces = _CUT.split(text)
    for cut in range(1, len(pieces), 2):
        before, after = pieces[cut - 1], pieces[cut + 1]
        if size := _overlap(before, phrase, shortest):
            pieces[cut - 1] = before[:-size] + MARK
        if size := _overlap(after[::-1], phrase[::-1], shortest):
            pieces[cut + 1] = MARK + after[size:]
    return "".join(pieces)


def _overlap(text: str, phrase: str, shortest: int) -> int:
    """How many of the phrase's first characters the text ends with, or 0 for too few."""
    start = text.find(phrase[:shortest], max(0, len(text) - len(phrase)))
    while start >= 0 and not phrase.startswith(text[start:]):
        start = text.find(phrase[:shortest], start + 1)
    return len(text) - start if start >= 0 else 0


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

for _model in apps.get_models():
    if (_policy := policy_of(_model)) and _policy.text:
        holds_text(_model, *_policy.text.split(), project=_policy.project, whole=_policy.whole)
