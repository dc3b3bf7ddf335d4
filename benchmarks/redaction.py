"""How much of the real sessions the redactor changes. Their secrets were removed before."""

import time
from collections.abc import Iterator

from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.real.sessions import repositories
from rembric_client.redaction import redact


def run(options: Options) -> list[Table]:
    turns = [turn for each in repositories(options) for turn in each.turns.values()]
    texts = list(_strings([[turn["prompt"], turn["reply"], turn["tools"]] for turn in turns]))
    started = time.process_time()
    changed = sum(redact(text) != text for text in texts)
    seconds = time.process_time() - started
    table = Table(f"The redactor on {len(texts):,} texts of real sessions")
    table.add("Texts changed", changed, at_most=0)
    table.add("Processor time for a megabyte", seconds * 1e9 / sum(map(len, texts)), "ms")
    return [table]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
