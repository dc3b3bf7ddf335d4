"""Finds the identifiers that a text mentions. A wrong one costs more than a missed one."""

import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from memories import limits
from memories.access import Actor
from memories.models import Entity, Memory, Project
from memories.sweeps import in_batches, wake
from memories.transactions import writing

# Raise it whenever a pattern changes, and every memory is scanned again.
ENTITIES_VERSION = 1
SHOWN = 10
BACKLOG_BATCH = 100
RESCAN_BATCH = 2_000
RESCAN_SECONDS = 60


class Found(NamedTuple):
    kind: str
    value: str


_EXTENSION = re.compile(
    r"[^/]\.(?:tsx?|jsx?|[mc]js|py|go|rs|rb|php|java|kt|swift|cc?|cpp|h|hpp|sh|bash|zsh|sql|json"
    r"|ya?ml|mdx?|toml|ini|cfg|conf|env|s?css|html|xml|proto|graphql|lock|tf|tfvars|hcl|tpl"
    r"|service|socket|timer|rules|nix|dockerfile|containerfile"
    r"|cs|vue|svelte|scala|dart|lua|exs?|txt|rst|csv|ps1|gradle|properties|ipynb)\Z",
    re.IGNORECASE,
)
_DOTFILE = re.compile(
    r"\.(?:env|envrc|git(?:ignore|attributes|modules|hub|lab-ci)|dockerignore|editorconfig"
    r"|(?:npm|nvm|yarn|bash|zsh|eslint|prettier|babel)rc|pre-commit-config|python-version"
    r"|tool-versions|htaccess|ssh|vscode|devcontainer|claude|codex|cursor|mcp|rembric)(?:[./]|\Z)"
)
# Chinese and Japanese put no space before a path, so only alphabets may be part of one.
_PATH_RUN = re.compile(
    r"(?:[A-Za-z0-9_\u00c0-\u052f./\\@+~$-]|(?<=[/\\])[\[(][\w.\[\]-]{1,60}[\])](?=[/\\.]))++"
)
_NOT_TICKETS = "UTF|ISO|RFC|IEEE|ECMA|ASCII|HTTP|HTML|CVE|SHA|AES|RSA|GPT|BSD|GPL|UTC|GMT"
_ERRNO = (
    "ACCES|ADDRINUSE|ADDRNOTAVAIL|AGAIN|AI_AGAIN|BADF|BUSY|CANCELED|CONNABORTED|CONNREFUSED"
    "|CONNRESET|EXIST|HOSTUNREACH|INTR|INVAL|IO|ISDIR|LOOP|MFILE|NAMETOOLONG|NETUNREACH|NFILE"
    "|NOENT|NOMEM|NOSPC|NOTDIR|NOTEMPTY|NOTFOUND|NOTSUP|PERM|PIPE|RESOLVE|ROFS|TIMEDOUT|XDEV"
)
_GRPC = (
    "DEADLINE_EXCEEDED|INVALID_ARGUMENT|NOT_FOUND|ALREADY_EXISTS|PERMISSION_DENIED|DATA_LOSS"
    "|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|OUT_OF_RANGE|UNIMPLEMENTED|UNAUTHENTICATED"
)
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_ANY_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# `self.socket`, `threading.local()` and `user.service.ts` are code, not machines.
_NOT_AN_ATTRIBUTE = r"(?!(?:self|this|cls)\.)"
_NAME_ENDS = r"(?![\w(-]|\.\w)"


def _matches(pattern: str, store: Callable[[str], str] = str) -> Callable[[str], Iterable[str]]:
    compiled = re.compile(pattern, re.ASCII)
    return lambda text: (store(match[match.lastindex or 0]) for match in compiled.finditer(text))


def _paths(text: str) -> Iterator[str]:
    for run in _PATH_RUN.findall(text):
        if "." not in run or len(run) > limits.ENTITY_VALUE:
            continue
        path = run.replace("\\", "/").rstrip("./-").removeprefix("@").removeprefix("./")
        if path.startswith(("/", "~", "$", "-")) or "//" in path:
            continue
        folder = path.rpartition("/")[0]
        is_a_pair_of_names = "/" not in folder and _EXTENSION.search(folder)  # Node.js/Vue.js
        if _DOTFILE.match(path) or (folder and _EXTENSION.search(path) and not is_a_pair_of_names):
            yield path


_hex_words = _matches(r"(?<![\w#])(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}\b")

_FINDERS: dict[str, Callable[[str], Iterable[str]]] = {
    "cve_id": _matches(r"(?i)\bCVE-\d{4}-\d{4,7}\b", str.upper),
    "env_var": _matches(
        r"\$\{?([A-Z][A-Z0-9_]{2,64})\b|(?<![\w-])([A-Z][A-Z0-9_]{2,64})=(?=[^\s=])"
    ),
    "error_code": _matches(rf"\b(?:(?:ERR|SQLITE|E)_[A-Z][A-Z0-9_]*+|E(?:{_ERRNO})|{_GRPC})\b"),
    "git_ref": lambda text: _hex_words(_ANY_UUID.sub(" ", text)),
    "hostname": _matches(
        rf"(?i)(?<![\w.-]){_NOT_AN_ATTRIBUTE}(?:[a-z0-9][a-z0-9-]{{0,62}}+\.){{1,8}}"
        rf"(?:local|lan|home|internal|localdomain|arpa){_NAME_ENDS}",
        str.lower,
    ),
    "ip_address": _matches(
        rf"(?<![\w.])(?:{_OCTET}\.){{3}}{_OCTET}(?:/(?:3[0-2]|[12]?\d))?(?!\w|\.\d)"
    ),
    "mac_address": _matches(
        r"(?i)(?<![\w-])(?<!\b[0-9a-f]{2}:)"
        r"[0-9a-f]{2}(?:(?::[0-9a-f]{2}){5}|(?:-[0-9a-f]{2}){5})(?!\w|[:-][0-9a-f])",
        lambda value: value.lower().replace("-", ":"),
    ),
    "path": _paths,
    "systemd_unit": _matches(
        rf"(?i)(?<![\w./\\@-]){_NOT_AN_ATTRIBUTE}[a-z0-9][\w@-]*+"
        rf"\.(?:service|socket|timer|automount|device|swap)(?!/){_NAME_ENDS}",
        str.lower,
    ),
    "ticket": _matches(
        rf"(?<![\w-])(?!(?:{_NOT_TICKETS})-)[A-Z]{{2,10}}-\d{{1,6}}(?!\w|[.-]\d)"
        r"|(?<![&#])#\d{1,6}\b"
    ),
    "url": _matches(
        r"\bhttps?://[\w\[][^\s\"'`<>)\u3000-\u303f\uff00-\uffef]*+",
        lambda value: value.rstrip(".,;:!?]}*"),
    ),
    "uuid": _matches(
        r"(?i)\b[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\b",
        str.lower,
    ),
}


KINDS = tuple(_FINDERS)


def extract_entities(text: str) -> list[Found]:
    """Each entity once. Past the limit, the kinds share it evenly."""
    text = text[: limits.ENTITY_SCAN]
    by_kind = [
        [Found(kind, v) for v in dict.fromkeys(find(text)) if len(v) <= limits.ENTITY_VALUE]
        for kind, find in _FINDERS.items()
    ]
    return _in_turns(by_kind, limits.ENTITIES)


def shown_entities(found: Sequence[Found]) -> list[Found]:
    """The few that a read shows, sorted, with every kind among them."""
    kinds = itertools.groupby(sorted(found), key=lambda entity: entity.kind)
    return sorted(_in_turns([list(group) for _, group in kinds], SHOWN))


def _in_turns(groups: list[list[Found]], limit: int) -> list[Found]:
    turns = itertools.chain.from_iterable(itertools.zip_longest(*groups))
    return list(itertools.islice(filter(None, turns), limit))


def entity_rows(memory: Memory) -> list[Entity]:
    """Unsaved rows for the memory's title and content."""
    return [
        Entity(memory=memory, project_id=memory.project_id, kind=kind, value=value)
        for kind, value in extract_entities(f"{memory.title}\n{memory.content}")
    ]


def entity_backlog(projects: Iterable[Project]) -> int:
    return _unscanned().filter(project__in=projects).count()


def rescan_entities(actor: Actor) -> None:
    """Puts every memory into the backlog. Each keeps its entities until it is scanned again."""
    actor.require_administrator()
    scanned = Memory.objects.filter(entities_version__gte=ENTITIES_VERSION).values("id")

    def forget_some() -> int:
        with writing():
            batch = Memory.objects.filter(id__in=scanned[:RESCAN_BATCH])
            return batch.update(entities_version=0)

    in_batches(forget_some, RESCAN_SECONDS)
    wake("entity_backlog")


def scan_backlog(budget_seconds: float) -> int:
    """Scans memories that today's patterns have not seen, at least one batch. Returns how many."""
    deadline = time.monotonic() + budget_seconds
    waiting = _unscanned().only("project_id", "title", "content").order_by("id")
    scanned, last_id = 0, ""
    while batch := list(waiting.filter(id__gt=last_id)[:BACKLOG_BATCH]):
        scanned += _store({memory.id: entity_rows(memory) for memory in batch})
        last_id = batch[-1].id
        if time.monotonic() >= deadline:
            break
    return scanned


def _unscanned() -> QuerySet[Memory]:
    return Memory.objects.filter(entities_version__lt=ENTITIES_VERSION)


def _store(rows: dict[str, list[Entity]]) -> int:
    with writing():
        # Another worker, or an erasure, may have reached some of them since they were read.
        claimed = _unscanned().filter(id__in=rows).order_by("id").select_for_update()
        ids = list(claimed.values_list("id", flat=True))
        Entity.objects.filter(memory__in=ids).delete()
        Entity.objects.bulk_create(row for memory_id in ids for row in rows[memory_id])
        return Memory.objects.filter(id__in=ids).update(entities_version=ENTITIES_VERSION)
