"""Recall@10 of each product, from the texts alone."""

from statistics import mean

from benchmarks.harness.data import Corpus
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import Rembric
from benchmarks.peers import stores
from benchmarks.peers.products import Peer
from benchmarks.peers.workload import Workload
from benchmarks.quality.stores import Store, recall

Scores = dict[str, float]  # By data set.

_LEAST_LEAD = 0.001  # A tie is a miss.


def our_recall(rembric: Rembric, work: Workload) -> Scores:
    return {
        name: recall([Store(rembric, corpus.name, corpus) for corpus in corpora])
        for name, corpora in work.data_sets.items()
    }


def peer_recall(kind: type[Peer], work: Workload) -> Scores:
    return {
        name: mean(score for corpus in corpora for score in _scores(kind, corpus))
        for name, corpora in work.data_sets.items()
    }


def recall_table(ours: Scores, theirs: dict[str, Scores]) -> Table:
    table = Table("Recall@10 beside the peers")
    for name, score in ours.items():
        table.add(f"{name}: Rembric", score)
        for peer, scores in theirs.items():
            table.add(f"{name}: {peer}", scores[name])
        lead = score - max(scores[name] for scores in theirs.values())
        table.add(f"{name}: the lead over the best peer", lead, at_least=_LEAST_LEAD)
    return table


def _scores(kind: type[Peer], corpus: Corpus) -> list[float]:
    progress(f"asking {kind.name} about {corpus.name}")
    with stores.running(kind, corpus) as peer:
        # Of two equal texts the first counts, as in Rembric.
        keys = {peer.id_of(text): text.key for text in reversed(corpus.texts)}
        return [
            question.recall([keys[id] for id in peer.search(question.text)])
            for question in corpus.questions
        ]
