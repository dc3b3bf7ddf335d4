"""What an erasure costs everybody else, beside many traces."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from urllib.parse import urlencode

from benchmarks.harness import data
from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import Rembric, serving
from benchmarks.harness.timing import time_once
from benchmarks.pages import Browser

NAME = "Иван Петров"
_FORM = "/admin/memories/journalentry/do/erase/"
_WRITERS = 12  # More than the server has threads.
_DEADLINE_MS = 1_500


def run(options: Options) -> list[Table]:
    traces = options.size(300_000, quick=3_000)
    table = Table(f"Erasing a name from {traces:,} traces")
    with serving(options, {"app": options.size(2_000, quick=500)}) as rembric:
        progress(f"making {traces:,} traces")
        filler = "benchmarks.harness.filling.fill_traces"
        table.add("Database", rembric.beside(filler, "app", traces, NAME, str(options.data)), "MB")
        rembric.client("app").call("memory.save", type="project", title="Billing", content=NAME)
        _measure(table, rembric, data.hadoop(options.data).texts[0].title)
    return [table]


def _measure(table: Table, rembric: Rembric, prompt: str) -> None:
    request = {"moment": "prompt", "session": "benchmark", "text": prompt}
    recall = partial(rembric.client("app").post, "/api/app/hooks/v1/recall", request)
    browser, done = Browser(rembric.server.url, rembric.server.admin_token), Event()
    recall()
    before = rembric.resident_megabytes()

    def every(seconds: float, measure: Callable[[], float]) -> list[float]:
        figures = [measure()]
        while not done.wait(seconds):
            figures.append(measure())
        return figures

    with ThreadPoolExecutor(_WRITERS + 2) as pool:
        recalls = pool.submit(every, 0.2, partial(time_once, recall))
        sizes = pool.submit(every, 0.5, rembric.resident_megabytes)
        writes = [
            pool.submit(every, 2, partial(time_once, partial(_write, rembric.client("app"))))
            for _ in range(_WRITERS)
        ]
        try:
            _erase(table, browser)
        finally:
            done.set()
    table.ratio("Peak memory, against before", max(sizes.result()), before, "MB", at_most=1.5)
    slowest = max(recalls.result())
    table.ratio("Slowest recall, against its deadline", slowest, _DEADLINE_MS, at_most=1)
    table.add("Slowest write", max(max(each.result()) for each in writes) / 1_000, "s")


def _write(client: Client) -> None:
    client.call("memory.checkpoint", text="The work goes on.")


def _erase(table: Table, browser: Browser) -> None:
    page = browser.get(_FORM)
    for step, fields in (("Finding it", {}), ("Erasing it", {"certain": "on"})):
        filled = re.findall(r'<input type="(?:hidden|checkbox)" name="(\w+)" value="([^"]*)"', page)
        started = time.monotonic()
        page = browser.get(_FORM, urlencode([*filled, ("phrase", NAME), *fields.items()]))
        table.add(step, time.monotonic() - started, "s")
    if not (counts := re.search(r"Rows erased: 1\. Quotes removed: ([\d,]+)", page)):
        raise RuntimeError("The name was not erased.")
    table.add("Traces that held it", int(counts[1].replace(",", "")))
