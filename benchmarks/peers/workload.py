"""What every product is given, and asked."""

from benchmarks.harness import data
from benchmarks.harness.data import Corpus
from benchmarks.harness.options import Options
from benchmarks.peers import stores
from benchmarks.peers.installing import install
from benchmarks.peers.products import BasicMemory, Mem0, MemoryService, Peer


class Workload:
    peers: tuple[type[Peer], ...] = (BasicMemory, MemoryService, Mem0)

    def __init__(self, options: Options) -> None:
        talks = [talk.bare().shuffled() for talk in data.locomo(options.data)]
        self.reports = data.hadoop(options.data)
        size, rounds = options.size(10_000, quick=200), options.size(100, quick=20)
        self.queries = [text.title for text in self.reports.texts[:rounds]]
        mixed = data.mixed_reports(options.data, size + rounds)
        self.large, self.new_texts = Corpus("mixed", mixed[:size], []), mixed[size:]
        if options.quick:
            talks, self.reports = [talks[1].thinned()], self.reports.thinned()
        self.data_sets = {"LoCoMo": talks, "Hadoop": [self.reports]}
        self.labelled = [*talks, self.reports]

    def timed_on(self, peer: type[Peer]) -> Corpus:
        """basic-memory is too slow to load with more. The smaller store can only favour it."""
        return self.reports if peer is BasicMemory else self.large

    def load_peers(self) -> None:
        for peer in self.peers:
            install(peer.folder() / "venv", peer.packages)
            for corpus in (*self.labelled, self.timed_on(peer)):
                stores.load(peer, corpus)
