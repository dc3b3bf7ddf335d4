"""Finds the memories that bear on a prompt, a file or a command."""

import re
from collections.abc import Sequence

from django.db.models import QuerySet

from memories.models import Entity, Memory
from memories.models.memory import RULE_TYPES
from memories.search.analysis import analyse_query, count_terms
from memories.search.query import Hit, Query, search_memories
from sessions_app.learning.lessons import LEARNER
from sessions_app.prompts.subjects import Subject, subject_of
from sessions_app.recall.request import Asking

_CANDIDATES = 20
_FOR_A_CHORE = 2
_CHORE_TITLE_WORDS = 4  # With more words of another subject, a title is about that subject.
_MOST_FOLDERS = 8
_MOST_NAMES = 3
_LONGEST_READ = 4_000
# Too many files have these names for a bare mention to mean one of them.
_COMMON_NAME = re.compile(
    r"(?:__init__|index|main|mod|lib|utils?|types|models|views|tests?|readme|page)\.\w+",
    re.IGNORECASE,
)


def about_chore(asking: Asking, chore: Subject) -> list[Hit]:
    """Rules and how-tos that were saved about this very chore, and have not been shown yet."""
    found = []
    for hit in search_memories(
        asking.actor, asking.projects, Query(chore.text[:_LONGEST_READ])
    ).hits:
        memory, named = hit.memory, subject_of(hit.memory.title)
        is_guidance = memory.type in RULE_TYPES or memory.actor_name != LEARNER
        is_about_it = named.routine & chore.routine and named.words <= _CHORE_TITLE_WORDS
        if (
            is_guidance
            and is_about_it
            and asking.admits(memory)
            and not asking.was_shown(memory.id)
        ):
            found.append(hit)
    return found[:_FOR_A_CHORE]


def mentions(project_id: str) -> QuerySet[Entity]:
    """The identifiers of the memories that may be injected."""
    return Entity.objects.filter(
        project=project_id, memory__status=Memory.Status.ACTIVE, memory__shelved_at=None
    )


def about_files(asking: Asking, paths: Sequence[str]) -> list[Memory]:
    """Those that cite one of the paths or its tail, newest first; then those that name the file."""
    split = [path.replace("\\", "/").removeprefix("./").split("/") for path in paths if path]
    tails = {"/".join(parts[-depth:]) for parts in split for depth in range(2, _MOST_FOLDERS)}
    tails |= {"/".join(parts) for parts in split}
    citing = mentions(asking.project.id).filter(value__in=tails, kind="path")
    cited = Memory.objects.filter(id__in=citing.values("memory"))
    found = list(filter(asking.admits, cited.newest_first()[:_CANDIDATES]))

    # An identifier is a path only with a folder, so a bare name has to be searched for.
    names = [parts[-1] for parts in split if _is_telling(parts)][:_MOST_NAMES]
    if names:
        mention = re.compile(rf"(?<![\w/\\.-])(?:{'|'.join(map(re.escape, names))})(?![\w-]|\.\w)")
        candidates = _search(asking, Query(text=" ".join(names), limit=_CANDIDATES))
        found += [memory for memory in candidates if mention.search(_text(memory))]
    return list(dict.fromkeys(found))


def about_command(asking: Asking, command: str) -> list[Memory]:
    """Rules and lessons that share two of its words. Meaning alone finds every rule about git."""
    words = {word.term for word in analyse_query(command).words}
    if not words:
        return []
    found = []
    for type in (*RULE_TYPES, Memory.Type.PROCEDURAL):
        for memory in _search(asking, Query(text=command, type=type, limit=_CANDIDATES // 2)):
            shared = len(words & count_terms(_text(memory))[0].keys())
            if shared >= min(2, len(words)):
                found.append((shared, memory))
    return [memory for _, memory in sorted(found, key=lambda pair: -pair[0])]


def _search(asking: Asking, query: Query) -> list[Memory]:
    hits = search_memories(asking.actor, asking.projects, query).hits
    return [hit.memory for hit in hits if asking.admits(hit.memory)]


def _is_telling(parts: list[str]) -> bool:
    name = parts[-1]
    return len(name) > 2 and (len(parts) == 1 or ("." in name and not _COMMON_NAME.fullmatch(name)))


def _text(memory: Memory) -> str:
    return f"{memory.title}\n{memory.content[:_LONGEST_READ]}"
