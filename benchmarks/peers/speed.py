"""Times each product's search and save in a large store."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeVar

from benchmarks.harness.client import Client
from benchmarks.harness.data import Corpus, Text
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import Rembric
from benchmarks.harness.timing import Times, time_once
from benchmarks.peers import stores
from benchmarks.peers.products import RESULTS, Mem0
from benchmarks.peers.workload import Workload

T = TypeVar("T")

_US = "Rembric"
_LOADERS = 3
_TURN = 20
_PAUSE_SECONDS = 0.5


def save_all(rembric: Rembric, corpus: Corpus) -> None:
    def save_share(first: int) -> None:
        with closing(rembric.client(corpus.name)) as client:
            for text in corpus.texts[first::_LOADERS]:
                _save(client, text)

    progress(f"saving {len(corpus.texts):,} memories in {corpus.name}")
    with ThreadPoolExecutor(_LOADERS) as pool:
        list(pool.map(save_share, range(_LOADERS)))


def measure_speed(rembric: Rembric, work: Workload) -> list[Table]:
    progress("timing searches and saves")
    client = rembric.client(work.large.name)
    searches: dict[str, Callable[[str], object]] = {_US: partial(_search, client)}
    saves: dict[str, Callable[[Text], object]] = {_US: partial(_save, client)}
    with ExitStack() as running:
        for kind in work.peers:
            corpus = work.timed_on(kind)
            peer = running.enter_context(stores.running(kind, corpus))
            name = kind.name if corpus is work.large else f"{kind.name}, at {len(corpus.texts):,}"
            searches[name], saves[name] = peer.search, peer.save
        searching = _time_in_long_turns(searches, work.queries)
        saving = _time_in_long_turns(saves, work.new_texts)
    size = f"{len(work.large.texts):,} memories"
    return [_search_table(size, searching), _save_table(size, saving)]


def _search_table(size: str, times: dict[str, Times]) -> Table:
    table = _table(f"Median search at {size}", times)
    fastest = min(each.median for name, each in times.items() if name != _US)
    table.ratio("The fastest peer against Rembric", fastest, times[_US].median, at_least=8)
    return table


def _save_table(size: str, times: dict[str, Times]) -> Table:
    table, ours = _table(f"Median save at {size}", times), times[_US].median
    fastest = min(each.median for name, each in times.items() if name not in (_US, Mem0.name))
    table.ratio("Rembric against the fastest server", ours, fastest, at_most=1)
    table.ratio("Rembric against mem0, a library", ours, times[Mem0.name].median, at_most=1.3)
    return table


def _table(title: str, times: dict[str, Times]) -> Table:
    table = Table(title)
    for name, each in times.items():
        table.add(name, each.median, "ms", note=f"95th percentile {each.p95:,.1f}")
    return table


def _time_in_long_turns(
    actions: Mapping[str, Callable[[T], object]], inputs: Sequence[T]
) -> dict[str, Times]:
    """After a reply a peer may go on working, which must not be charged to the next product."""
    times = {name: Times() for name in actions}
    for start in range(0, len(inputs), _TURN):
        for name, action in actions.items():
            time.sleep(_PAUSE_SECONDS)
            first, *others = inputs[start : start + _TURN]
            action(first)
            times[name].extend(time_once(partial(action, value)) for value in others)
    return times


def _search(client: Client, query: str) -> None:
    client.call("memory.search", query=query, limit=RESULTS)


def _save(client: Client, text: Text) -> None:
    client.call("memory.save", type="project", title=text.title, content=text.content)
