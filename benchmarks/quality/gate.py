"""How often a search and a recall before a prompt answer with nothing."""

from itertools import cycle
from statistics import mean

from benchmarks.harness import data
from benchmarks.harness.report import Table
from benchmarks.harness.server import Rembric
from benchmarks.quality.stores import Store

_CHATTY = (
    "Hey, quick question before we go on. {} Take your time, and let me know what you find.",
    "I was thinking about this earlier and I can't remember the details. {} Thanks a lot!",
    "{} Please look into it carefully and explain it step by step, I want to understand it.",
)

Asked = list[tuple[Store, str]]


def measure_gate(rembric: Rembric, talks: list[Store], reports: Store, small: Store) -> Table:
    shop, stores = data.shop(), [*talks, reports, small]
    own = [(store, text) for store in [*talks, reports] for text in store.questions]
    prompts = [(small, text) for text in small.questions]
    foreign = [(talk, text) for talk in talks for text in reports.questions]
    foreign += [(store, text) for store in (reports, small) for text in talks[0].questions]
    unrelated = [(store, text) for store in stores for text in shop.off_topic]
    filler = [(store, text) for store in stores for text in shop.filler]

    table = Table("The gate: how often the answer is empty")
    for name, asked in (("on the topic", own + prompts), ("off it", foreign + unrelated)):
        silent = mean(not store.search(text) for store, text in asked)
        table.add(f"`memory.search`, {name}", 100 * silent, "%", note=f"of {len(asked):,}")
    groups: list[tuple[str, Asked, float | None, float | None]] = [
        ("the data sets' questions", own, None, 2),
        ("the same in chatty prompts", _chatty(own), None, 2),
        ("prompts about the shop", prompts, None, 2),
        ("the other data set's questions", foreign, 90, None),
        ("unrelated requests", unrelated, 90, None),
        ("the same in chatty prompts", _chatty(unrelated), 90, None),
        ("filler", filler, 95, None),
    ]
    batches = [[(store.slug, text) for store, text in asked] for _, asked, *_ in groups]
    counts = rembric.beside("benchmarks.harness.probes.count_matches", batches)
    for (name, asked, least, most), hits in zip(groups, counts, strict=True):
        share, note = 100 * hits.count(0) / len(hits), f"of {len(asked):,}"
        table.add(f"Recall, {name}", share, "%", at_least=least, at_most=most, note=note)
    return table


def _chatty(asked: Asked) -> Asked:
    return [(store, form.format(text)) for (store, text), form in zip(asked, cycle(_CHATTY))]
