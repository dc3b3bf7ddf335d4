"""How often a save names the memory that it repeats or contradicts, and how often it names any."""

from statistics import mean

from benchmarks.harness import data
from benchmarks.harness.data import Text
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.quality.stores import Store
from memories import limits

_VARIANTS = {
    "repeat": "The shop: repeats in other words that name the original",
    "contradiction": "The shop: contradictions that name it",
    "neighbour": "The shop: other facts on its subject that name it (lower is better)",
}


def measure_candidates(options: Options, talks: list[Store], reports: Store, small: Store) -> Table:
    table = Table("Candidates")
    for variant, measure in _VARIANTS.items():
        pairs = [
            (Text("", fact[variant][: limits.TITLE], fact[variant]), fact["title"])
            for fact in data.shop().facts
        ]
        table.add(measure, _percent_naming(small, pairs), "%")
    marked = _percent_naming(reports, data.hadoop_duplicates(options.data))
    table.add("Hadoop: marked duplicates that name the original", marked, "%")
    for name, stores in (("Hadoop", [reports]), ("LoCoMo", talks)):
        flagged = sum(store.saves_with_candidates for store in stores)
        saves = sum(len(store.corpus.texts) for store in stores)
        table.add(f"{name}: saves with any candidate (lower is better)", 100 * flagged / saves, "%")
    return table


def _percent_naming(store: Store, pairs: list[tuple[Text, str]]) -> float:
    def names(text: Text, original: str) -> bool:
        saved = store.save(text)
        if saved.get("duplicate"):
            return store.keys[saved["id"]] == original
        store.client.call("memory.archive", id=saved["id"])
        return original in (store.keys[each["targetId"]] for each in saved["candidates"])

    return 100 * mean(names(text, original) for text, original in pairs)
