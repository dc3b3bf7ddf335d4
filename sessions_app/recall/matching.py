"""Finds the memories that bear on a prompt, a file or a command."""

import re
from collections.abc import Sequence

from memories.models import Entity, Memory
from memories.models.memory import RULE_TYPES
from memories.search.analysis import analyse_query, count_terms
from memories.search.query import Query, search_memories
from sessions_app.recall.request import Asking

_CANDIDATES = 20
_SPARES = 5  # To take the place of matches that may not be injected.
_MOST_FOLDERS = 8
_MOST_NAMES = 3
_LONGEST_READ = 4_000
# Too many files have these names for a bare mention to mean one of them.
_COMMON_NAME = re.compile(
    r"(?:__init__|index|main|mod|lib|utils?|types|models|views|tests?|readme|page)\.\w+",
    re.IGNORECASE,
)


def about_text(asking: Asking, text: str, limit: int) -> list[Memory]:
    query = Query(text=text, limit=limit + _SPARES, strict=True)
    return _search(asking, query)[:limit] if text.strip() else []


def about_files(asking: Asking, paths: Sequence[str]) -> list[Memory]:
    """Those that cite one of the paths or its tail, newest first; then those that name the file."""
    split = [path.replace("\\", "/").removeprefix("./").split("/") for path in paths if path]
    tails = {"/".join(parts[-depth:]) for parts in split for depth in range(2, _MOST_FOLDERS)}
    tails |= {"/".join(parts) for parts in split}
    citing = Entity.objects.filter(project=asking.project, value__in=tails, kind="path")
    cited = Memory.objects.active().filter(id__in=citing.values("memory"), shelved_at=None)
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
