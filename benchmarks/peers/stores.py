"""Keeps each peer's loaded stores between runs, since loading them is slow."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness.data import Corpus
from benchmarks.harness.report import progress
from benchmarks.peers.products import Peer


def load(kind: type[Peer], corpus: Corpus) -> Path:
    """The folder of the loaded store, which is named for the peer's version and the texts."""
    digest = hashlib.sha256(json.dumps([text[:3] for text in corpus.texts]).encode()).hexdigest()
    kept = kind.folder() / f"{corpus.name}-{digest[:12]}"
    if not kept.exists():
        progress(f"loading {len(corpus.texts):,} texts of {corpus.name} into {kind.name}")
        home = _home(kept)
        home.mkdir(exist_ok=True)
        kind(home).load(corpus.texts)
        home.rename(kept)
    return kept


@contextmanager
def running(kind: type[Peer], corpus: Corpus) -> Iterator[Peer]:
    """The peer, on a copy of its loaded store."""
    kept = load(kind, corpus)
    shutil.rmtree(_home(kept), ignore_errors=True)
    peer = kind(shutil.copytree(kept, _home(kept), symlinks=True))
    peer.start()
    try:
        yield peer
    finally:
        peer.process.close()
        shutil.rmtree(peer.home)


def _home(kept: Path) -> Path:
    """Always the same for one store, because a peer may keep absolute paths."""
    return kept.with_suffix(".running")
