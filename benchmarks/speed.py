"""Search and save beside their floors, many agents at once, and resident memory."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import data
from benchmarks.harness.client import Client, ToolFailed
from benchmarks.harness.data import Text
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import MODEL, Rembric, serving
from benchmarks.harness.timing import time_in_turns
from memories.search.model_files import open_model

_AGENTS = 16
_SEARCHES_PER_SAVE = 4


def run(options: Options) -> list[Table]:
    size, rounds = options.size(50_000, quick=5_000), options.size(400, quick=100)
    corpus = data.hadoop(options.data)
    queries = [text.title for text in corpus.texts[:rounds]]
    table = Table(f"Speed and memory at {size:,} memories")
    with serving(options, {"large": size, "small": 1_000}) as rembric:
        _search(table, rembric.client("large"), queries)
        _save(table, rembric, corpus.texts[: rounds // 2])
        _agents(table, rembric, corpus.texts[-_AGENTS * options.size(24, quick=8) :])
        table.add("Resident memory after all that", rembric.resident_megabytes(), "MB", at_most=350)
    return [table]


def _search(table: Table, client: Client, queries: list[str]) -> None:
    encoder = open_model(MODEL, print)
    actions: dict[str, Callable[[str], object]] = {
        "embed": encoder.embed,
        "call": lambda query: client.call("project.current"),
        "search": lambda query: client.call("memory.search", query=query),
    }
    times = time_in_turns(actions, queries)
    floor = times["embed"].median + times["call"].median
    table.ratio("Median search against the floor", times["search"].median, floor, at_most=1.4)
    table.ratio("95th percentile against the floor", times["search"].p95, floor, at_most=3)


def _save(table: Table, rembric: Rembric, texts: list[Text]) -> None:
    def saving(client: Client) -> Callable[[Text], object]:
        return lambda text: _save_one(client, text)

    actions = {slug: saving(rembric.client(slug)) for slug in ("large", "small")}
    times = time_in_turns(actions, texts)
    large, small = times["large"].median, times["small"].median
    table.ratio("Median save against one at 1,000", large, small, at_most=1.5)


def _agents(table: Table, rembric: Rembric, texts: list[Text]) -> None:
    def work(share: list[Text]) -> int:
        client, failures = rembric.client("large"), 0
        for text in share:
            try:
                for _ in range(_SEARCHES_PER_SAVE):
                    client.call("memory.search", query=text.title)
                _save_one(client, text)
            except (ToolFailed, OSError):
                failures += 1
        return failures

    # Each spell has texts of its own, since a repeated text costs more to save.
    spells = (1, _AGENTS, _AGENTS, 1) * 2
    seconds, failures = dict.fromkeys(spells, 0.0), 0
    for number, agents in enumerate(spells):
        own = texts[number :: len(spells)]
        start = time.perf_counter()
        with ThreadPoolExecutor(agents) as pool:
            failures += sum(pool.map(work, [own[first::agents] for first in range(agents)]))
        seconds[agents] += time.perf_counter() - start
    calls = len(texts) / 2 * (_SEARCHES_PER_SAVE + 1)
    rates = {agents: calls / taken for agents, taken in seconds.items()}
    measure = f"Throughput of {_AGENTS} agents against one's"
    table.ratio(measure, rates[_AGENTS], rates[1], "calls a second", at_least=1.5)
    table.add("Their errors", failures, at_most=0)


def _save_one(client: Client, text: Text) -> None:
    client.call("memory.save", type="project", title=text.title, content=text.content)
