"""What the prompt hook's request injects, and what it costs beside a search."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import data
from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import Rembric, serving
from benchmarks.harness.timing import time_in_turns
from benchmarks.quality.stores import Store

SEEN = 50


def run(options: Options) -> list[Table]:
    size = options.size(50_000, quick=2_000)
    with serving(options, {"shop": 0, "reports": 0, "large": size}) as rembric:
        reports = data.hadoop(options.data)
        asked = {key for question in reports.questions for key in question.answers}
        if options.quick:
            texts = [text for text in reports.texts if text.key in asked]
            reports = data.Corpus(reports.name, texts, reports.questions)
        stores = [Store(rembric, "shop", data.shop().corpus), Store(rembric, "reports", reports)]
        return [_precision(stores), _cost(rembric, size, [text.title for text in reports.texts])]


def _ask(client: Client, slug: str, text: str, **more: object) -> Any:
    request = {"moment": "prompt", "session": "benchmark", "agent": "benchmark", "text": text}
    request_limits = {"budget": 1_500, "maxBytes": 9_000}
    return client.post(f"/api/{slug}/hooks/v1/recall", request | request_limits | more)


def _precision(stores: list[Store]) -> Table:
    prompts = json.loads((Path(__file__).parent / "harness/prompts.json").read_text("utf-8"))
    table = Table("The block before a prompt")
    for name, texts, least in (
        ("Filler", prompts["filler"], 95),
        ("Off-topic prompts", prompts["off_topic"], 90),
    ):
        blocks = [_ask(store.client, store.slug, t)["block"] for store in stores for t in texts]
        silent, note = 100 * blocks.count("") / len(blocks), f"of {len(blocks)}"
        table.add(f"{name} that get nothing", silent, "%", at_least=least, note=note)

    answers = [
        (store, question, _ask(store.client, store.slug, question.text)["receipt"])
        for store in stores
        for question in store.corpus.questions
    ]
    shown = [receipt for *_, receipt in answers if receipt["entries"]]
    silenced, note = 100 * (1 - len(shown) / len(answers)), f"of {len(answers)}"
    table.add("On-topic prompts that get nothing", silenced, "%", at_most=2, note=note)
    for store in stores:
        own = [(question, receipt) for each, question, receipt in answers if each is store]
        found = mean(
            question.recall([store.keys[entry["id"]] for entry in receipt["entries"]])
            for question, receipt in own
        )
        sizes = [(len(r["entries"]), r["tokens"]) for _, r in own if r["entries"]]
        entries, tokens = map(mean, zip(*sizes, strict=True))
        table.add(f"{store.slug}: blocks that hold the wanted memory", 100 * found, "%")
        table.add(f"{store.slug}: mean block", tokens, "tokens", note=f"{entries:.1f} memories")
    return table


def _cost(rembric: Rembric, size: int, texts: Sequence[str]) -> Table:
    client = rembric.client("large")
    rows = client.call("memory.search", limit=SEEN)["memories"]
    seen = [f"m:{row['id']}" for row in rows]
    times = time_in_turns(
        {
            "search": lambda text: client.call("memory.search", query=text, limit=5),
            "prompt": lambda text: _ask(client, "large", text),
            "late": lambda text: _ask(client, "large", text, seen=seen),
            "first": lambda text: _ask(client, "large", text, briefing=True),
            "filler": lambda text: _ask(client, "large", "ok, thanks"),
        },
        texts[:200],
    )
    table = Table(f"The recall request beside `memory.search`, at {size:,} memories")
    for name, measure in (
        ("prompt", "A prompt"),
        ("late", f"A prompt after {len(seen)} memories were shown"),
        ("first", "A first prompt, with its briefing"),
        ("filler", "Filler"),
    ):
        table.ratio(measure, times[name].median, times["search"].median)
    return table
