"""What a large history costs: its own search, and the searches and prompts beside it."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import data
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import MODEL, Rembric, serving
from benchmarks.harness.timing import time_in_turns, time_once
from benchmarks.hooks import Hooks
from memories.search.model_files import open_model

_TYPING_SECONDS = 3
_PAUSE_SECONDS = 0.75
_DEADLINE_MS = 1_500


def run(options: Options) -> list[Table]:
    memories, passages = options.size(50_000, quick=2_000), options.size(100_000, quick=4_000)
    texts = data.hadoop(options.data).texts[: options.size(205, quick=45)]
    table = Table(f"{passages:,} passages of history beside {memories:,} memories")
    with serving(options, {"with": memories, "without": memories}) as rembric:
        progress(f"making {passages:,} passages")
        filler = "benchmarks.harness.filling.fill_history"
        rembric.beside(filler, "with", passages, str(options.data))
        with _one_core_busy():
            _first_prompts(table, rembric, [text.title for text in texts[:25]])
        _searches(table, rembric, [text.title for text in texts])
        _hooks(table, rembric, texts)
        _hook_with_capture(table, rembric, texts[:65])
        table.add("Resident memory after all that", rembric.resident_megabytes(), "MB")
        found = rembric.client("with").call("memory.search_history", query=texts[0].title)
    if not found["results"]:
        raise SystemExit("The history was not there to be searched.")
    return [table]


@contextmanager
def _one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinning:
        try:
            yield
        finally:
            spinning.kill()


def _first_prompts(table: Table, rembric: Rembric, prompts: list[str]) -> None:
    route = "/api/with/hooks/v1"

    def ask(text: str) -> Any:
        request = {"moment": "prompt", "session": "benchmark", "text": text, "briefing": True}
        return client.post(f"{route}/recall", request)

    rembric.restart()
    client = rembric.client("with")
    cold = time_once(lambda: ask(prompts[0]))
    table.add("First prompt, with no time to load the index", cold, "ms", at_most=_DEADLINE_MS)

    rembric.restart()
    client, started, replies = rembric.client("with"), time.time(), []
    start = {"id": "1", "kind": "session_start", "at": int(started * 1000), "session": "benchmark"}
    client.post(f"{route}/events", {"events": [start]})
    time.sleep(max(0, started + _TYPING_SECONDS - time.time()))
    first = time_once(lambda: replies.append(ask(prompts[0])))
    client.call("memory.search_history", query=prompts[0])
    warm = time_in_turns({"warm": ask}, prompts)["warm"].median
    measure = f"First prompt, {_TYPING_SECONDS} s after a session's start, against a warm one"
    table.ratio(measure, first, warm, at_most=5)
    table.add("It went without an index", int("loading" in replies[0]["notice"]), at_most=0)
    table.add("Resident memory", rembric.resident_megabytes(), "MB", at_most=400)


def _searches(table: Table, rembric: Rembric, queries: list[str]) -> None:
    rich, plain = rembric.client("with"), rembric.client("without")
    actions: dict[str, Callable[[str], object]] = {
        "embed": open_model(MODEL, print).embed,
        "call": lambda query: rich.call("project.current"),
        "history": lambda query: rich.call("memory.search_history", query=query),
        "with": lambda query: rich.call("memory.search", query=query),
        "without": lambda query: plain.call("memory.search", query=query),
    }
    times = {name: each.median for name, each in time_in_turns(actions, queries).items()}
    floor = times["embed"] + times["call"]
    table.ratio("History search against the floor", times["history"], floor, at_most=2)
    table.ratio("`memory.search` against the floor", times["with"], floor)
    table.ratio(
        "The same against one with no history", times["with"], times["without"], at_most=1.2
    )


def _hooks(table: Table, rembric: Rembric, texts: list[data.Text]) -> None:
    """No capture, or the project without history would soon have one."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        rich, plain = (
            Hooks(Path(folder), rembric.server.url, rembric.token, slug)
            for folder, slug in ((first, "with"), (second, "without"))
        )
        for hooks in (rich, plain):
            hooks.machine.env["REMBRIC_CAPTURE"] = "off"
        actions: dict[str, Callable[[tuple[int, data.Text]], object]] = {
            "bare": lambda _: rich.bare(),
            "with": lambda each: rich.prompt(each[0], each[1].title),
            "without": lambda each: plain.prompt(each[0], each[1].title),
            "reply": lambda each: rich.reply(each[1].content),
            "other reply": lambda each: plain.reply(each[1].content),
            "settle": lambda _: [hooks.machine.settle() for hooks in (rich, plain)],
        }
        times = {n: each.median for n, each in time_in_turns(actions, enumerate(texts)).items()}
    measure = "Prompt hook with capture off, against the bare interpreter"
    table.ratio(measure, times["with"], times["bare"], at_most=2)
    table.ratio(
        "The same against one with no history", times["with"], times["without"], at_most=1.2
    )


def _hook_with_capture(table: Table, rembric: Rembric, texts: list[data.Text]) -> None:
    """As installed. The server hears of each reply, and has the pause to prepare for the prompt."""
    with tempfile.TemporaryDirectory() as folder:
        hooks = Hooks(Path(folder), rembric.server.url, rembric.token, "with")
        actions: dict[str, Callable[[tuple[int, data.Text]], object]] = {
            "prompt": lambda each: hooks.prompt(each[0], each[1].title),
            "reply": lambda each: hooks.reply(each[1].content),
            "pause": lambda _: time.sleep(_PAUSE_SECONDS),
            "bare": lambda _: hooks.bare(),
            "second pause": lambda _: time.sleep(_PAUSE_SECONDS),
        }
        times = time_in_turns(actions, enumerate(texts))
        hooks.machine.settle()
    measure = "Prompt hook with capture on, against the bare interpreter"
    table.ratio(measure, times["prompt"].median, times["bare"].median, at_most=2)
