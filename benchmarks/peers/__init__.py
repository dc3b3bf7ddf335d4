"""Rembric beside mcp-memory-service, mem0 and basic-memory, on the same texts and model."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness.options import Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import serving
from benchmarks.peers.recall import our_recall, peer_recall, recall_table
from benchmarks.peers.speed import measure_speed, save_all
from benchmarks.peers.workload import Workload


def run(options: Options) -> list[Table]:
    work = Workload(options)
    work.load_peers()
    slugs = [work.large.name, *(corpus.name for corpus in work.labelled)]
    with serving(options, dict.fromkeys(slugs, 0)) as rembric:
        # Nothing here is timed, so the peers answer while Rembric is being filled.
        with ThreadPoolExecutor(2) as pool:
            theirs = {peer.name: pool.submit(peer_recall, peer, work) for peer in work.peers}
            ours = our_recall(rembric, work)
            save_all(rembric, work.large)
        recall = recall_table(ours, {name: scores.result() for name, scores in theirs.items()})
        return [recall, *measure_speed(rembric, work)]
