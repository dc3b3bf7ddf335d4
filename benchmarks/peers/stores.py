"""Keeps each peer's loaded stores between runs, since loading them takes most of an hour."""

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
        home = _vacant_home(kept)
        home.mkdir()
        keys = kind(home).load(corpus.texts)
        (home / "keys.json").write_text(json.dumps(keys))
        home.rename(kept)
    return kept


@contextmanager
def running(kind: type[Peer], corpus: Corpus) -> Iterator[tuple[Peer, dict[str, str]]]:
    """The peer on a copy of its loaded store, and the key of each of its ids."""
    kept = load(kind, corpus)
    peer = kind(shutil.copytree(kept, _vacant_home(kept), symlinks=True))
    peer.start()
    try:
        yield peer, json.loads((kept / "keys.json").read_text())
    finally:
        peer.process.close()
        shutil.rmtree(peer.home)


def _vacant_home(kept: Path) -> Path:
    """Always the same for one store, because a peer may keep absolute paths."""
    home = kept.with_suffix(".running")
    shutil.rmtree(home, ignore_errors=True)
    return home
