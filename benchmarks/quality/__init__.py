"""Whether search finds what is there, keeps quiet about what is not, and spots repeats."""

from dataclasses import replace

from benchmarks.harness import data
from benchmarks.harness.data import Corpus
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import serving
from benchmarks.quality.candidates import measure_candidates
from benchmarks.quality.gate import measure_gate
from benchmarks.quality.stores import Store, recall


def run(options: Options) -> list[Table]:
    talks, reports = data.locomo(options.data), data.hadoop(options.data)
    if options.quick:
        talks, reports = talks[1:2], reports.thinned()
    groups = {
        "shuffled": [talk.bare().shuffled() for talk in talks],
        "ordered": [talk.bare() for talk in talks],
        "full": talks,
        "reports": [reports],
        "eights": [_in_eights(reports.shuffled())],
        "small": [data.shop().corpus],
    }
    slugs = {f"{name}-{corpus.name}": 0 for name, group in groups.items() for corpus in group}
    with serving(options, slugs) as rembric:
        stores = {
            name: [Store(rembric, f"{name}-{corpus.name}", corpus) for corpus in group]
            for name, group in groups.items()
        }
        return [
            _recall_table({name: recall(group) for name, group in stores.items()}),
            measure_gate(rembric, stores["full"], *stores["reports"], *stores["small"]),
            measure_candidates(options, stores["full"], *stores["reports"], *stores["small"]),
        ]


def _recall_table(scores: dict[str, float]) -> Table:
    table = Table("Recall@10")
    table.add("LoCoMo, the texts alone, shuffled", scores["shuffled"], at_least=0.70)
    table.add("LoCoMo, in order, with no sessions or dates", scores["ordered"], at_least=0.66)
    table.add("LoCoMo, with sessions and `occurredAt`", scores["full"], at_least=0.80)
    table.add("Hadoop", scores["reports"], at_least=0.81)
    loss = scores["reports"] - scores["eights"]
    table.add("Hadoop, the loss from arbitrary sessions of eight", loss, at_most=0.02)
    table.add("The shop (model-labelled)", scores["small"])
    return table


def _in_eights(corpus: Corpus) -> Corpus:
    texts = [text._replace(session=str(number // 8)) for number, text in enumerate(corpus.texts)]
    return replace(corpus, texts=texts)
