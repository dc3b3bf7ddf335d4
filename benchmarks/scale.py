"""Search in a very large project, across projects, from cold, and within the index's budget."""

from collections.abc import Callable
from typing import Any

from benchmarks.harness import data
from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import Rembric, serving
from benchmarks.harness.timing import time_in_turns, time_once

_HOOK_DEADLINE_MS = 1_500
_PARTS = 10


def run(options: Options) -> list[Table]:
    size = options.size(50_000, quick=2_000)
    texts = data.hadoop(options.data).texts
    queries = [text.title for text in texts[: options.size(300, quick=60)]]
    table = Table("Scale")
    parts = {f"part-{number}": size // _PARTS for number in range(_PARTS)}
    projects = {"large": size, "huge": 10 * size, **parts}
    with serving(options, projects, REMBRIC_INDEX_MEMORY_MB=2048) as rembric:
        large = _searching(rembric.client("large"))
        cold = time_once(lambda: large(queries[0]))
        table.add(f"First search of {size:,}, not in memory", cold, "ms", at_most=_HOOK_DEADLINE_MS)
        actions = {
            "large": large,
            "parts": _searching(_reaching_only(rembric, list(parts)), across_projects=True),
        }
        times = time_in_turns(actions, queries)
        measure = f"Search across {_PARTS} projects against one of their total size"
        table.ratio(measure, times["parts"].median, times["large"].median, at_most=1.5)
        times = time_in_turns({"large": large, "huge": _searching(rembric.client("huge"))}, queries)
        measure = f"Search at {10 * size:,} against {size:,}"
        table.ratio(measure, times["huge"].median, times["large"].median, at_most=4)
    _budget(table, options, queries[0])
    return [table]


def _budget(table: Table, options: Options, query: str) -> None:
    budget = options.size(32, quick=4)
    projects = {f"project-{n}": 500 for n in range(options.size(200, quick=25))}
    with serving(options, projects, REMBRIC_INDEX_MEMORY_MB=budget) as rembric:
        resident = []
        for slug in projects:
            client = rembric.client(slug)
            _searching(client)(query)
            client.close()
            resident.append(rembric.resident_megabytes())
        peak = rembric.beside("benchmarks.harness.probes.peak_index_megabytes", query)
    name = f"{len(projects)} projects of 500"
    table.add(f"Largest index while searching {name} in turn", peak, "MB", at_most=budget)
    table.add("Growth of the server's resident memory meanwhile", max(resident) - resident[0], "MB")


def _searching(client: Client, **arguments: Any) -> Callable[[str], object]:
    return lambda query: client.call("memory.search", query=query, **arguments)


def _reaching_only(rembric: Rembric, slugs: list[str]) -> Client:
    token = rembric.server.run("token", "create", "some", *(f"--project={slug}" for slug in slugs))
    return Client(rembric.server.port, slugs[0], token)
