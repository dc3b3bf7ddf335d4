"""How often each token has searched, saved and recalled: a check that a plugin is working.

A process adds its counts to the shared cache at most once a second, so that counting costs a
search nothing. The price is that a crash, or a race between workers, can lose a few.
"""

import threading
import time
from collections import Counter, defaultdict

from django.core.cache import cache

from memories.access import Actor
from memories.errors import Forbidden
from oauth.models import Principal

COUNTED_TOOLS = frozenset({"memory.search", "memory.context", "memory.save"})
GROUPS = ("counters", "recall", "fileRecall")
KEPT_SECONDS = 30 * 86_400

Counts = Counter[tuple[str, str]]


class _Tally:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.unshared: defaultdict[str, Counts] = defaultdict(Counter)
        self.share_at = 0.0

    def add(self, actor: Actor, group: str, counts: dict[str, int]) -> None:
        with self.lock:
            mine = self.unshared[_key(actor.principal_id)]
            mine.update({(group, name): count for name, count in counts.items()})
        if time.monotonic() >= self.share_at:
            self.share()

    def share(self) -> None:
        with self.lock:
            self.share_at = time.monotonic() + 1
            while self.unshared:
                key, counts = self.unshared.popitem()
                counts.update(cache.get(key, {}))
                cache.set(key, dict(counts), KEPT_SECONDS)


_tally = _Tally()


def count_tool_call(actor: Actor, tool: str) -> None:
    if tool in COUNTED_TOOLS:
        _tally.add(actor, "counters", {tool: 1})


def count_recall(actor: Actor, group: str, lines: list[str]) -> None:
    counts = {"requests": 1, "nonEmpty": int(bool(lines)), "linesServed": len(lines)}
    _tally.add(actor, group, counts)


def read_counters(actor: Actor) -> dict[str, dict[str, dict[str, int]]]:
    """By group, then token id, then name. An OAuth client goes by its principal's id."""
    if not actor.has_admin_scope:
        raise Forbidden("The counters need an administrator's token with scope `*`.")
    _tally.share()
    callers = Principal.objects.values_list("id", "token__id")
    names = {_key(principal): token or principal for principal, token in callers}
    groups: dict[str, dict[str, dict[str, int]]] = {group: {} for group in GROUPS}
    for key, counts in cache.get_many(names).items():
        for (group, name), count in counts.items():
            groups[group].setdefault(names[key], {})[name] = count
    return groups


def _key(principal_id: str | None) -> str:
    return f"counters:{principal_id}"
