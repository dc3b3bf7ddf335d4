"""Import, export and undo at two sizes, each beside a running server."""

import csv
import os
import random
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import data
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import Rembric, serving
from benchmarks.harness.timing import time_once
from tests.server import COMMAND

_LAST_WORD = "quokka"
_HOOK_DEADLINE_MS = 1_500


class _Run(NamedTuple):
    seconds: float
    megabytes: float
    longest_save_ms: float
    printed: str


def run(options: Options) -> list[Table]:
    small = options.size(10_000, quick=500)
    large, table = 10 * small, Table("Import and export")
    runs = {size: _measure(table, options, size) for size in (small, large)}
    for step in runs[small]:
        few, many = runs[small][step], runs[large][step]
        measure = f"{step} of {large:,} against {small:,}"
        table.ratio(f"{measure}: processor time", many.seconds, few.seconds, "s", at_most=12)
        table.ratio(f"{measure}: peak memory", many.megabytes, few.megabytes, "MB", at_most=1.25)
        measure = f"{step} of {large:,}: an agent's slowest save meanwhile"
        table.add(measure, many.longest_save_ms, "ms", at_most=_HOOK_DEADLINE_MS)
    return [table]


def _measure(table: Table, options: Options, size: int) -> dict[str, _Run]:
    with serving(options, {"busy": 0}) as rembric:
        source = _write_source(rembric.server.home / "notes.csv", options, size)
        progress(f"importing {size:,} memories")
        runs = {"Import": _command(rembric, "import", source, "--project", "moved")}

        found = rembric.client("moved").call("memory.search", query=_LAST_WORD)["memories"]
        waiting = rembric.beside("benchmarks.harness.probes.count_unembedded")
        measure = f"Keyword hits for the last of {size:,} memories, straight after the import"
        table.add(measure, len(found), at_least=1, note=f"{waiting:,} not yet embedded")

        runs["Export"] = _command(rembric, "export", "--to", source.with_suffix(".jsonl"))
        runs["Undo"] = _command(rembric, "import", "--undo", runs["Import"].printed.split()[-1])
        return runs


def _write_source(path: Path, options: Options, size: int) -> Path:
    texts, chance = data.hadoop(options.data).texts, random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["title", "content"])
        for number in range(size):
            first, second = chance.sample(texts, 2)
            ending = _LAST_WORD if number == size - 1 else f"({number})"
            words = [*first.content.split()[:30], *second.content.split()[-30:], ending]
            writer.writerow([first.title, " ".join(words)])
    return path


def _command(rembric: Rembric, *arguments: object) -> _Run:
    """Runs `rembric`, while an agent saves to another project twice a second."""
    agent, saves, server = rembric.client("busy"), [0.0], rembric.server

    def save() -> None:
        agent.call("memory.save", type="project", title="Busy", content=f"At {time.time()}.")

    with (server.home / "printed").open("w+") as printed:
        line = [*COMMAND, *map(str, arguments)]
        process = subprocess.Popen(line, env=server.env, stdin=subprocess.DEVNULL, stdout=printed)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            saves.append(time_once(save))
            time.sleep(0.5)
        _, status, usage = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        printed.seek(0)
        if process.returncode:
            raise RuntimeError(f"rembric {arguments[0]} failed: {printed.read()}")
        seconds = usage.ru_utime + usage.ru_stime
        return _Run(seconds, usage.ru_maxrss / 1024, max(saves), printed.read())
