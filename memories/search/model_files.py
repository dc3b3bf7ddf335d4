"""Finds an embedding model's files: in a folder, in the hub's cache, or on the hub."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from memories.search.encoder import Encoder

logger = logging.getLogger(__name__)

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# Search's thresholds were measured on these weights. Any other model is taken at its latest.
REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}

Progress = Callable[[str], None]


def open_model(name: str, report: Progress) -> Encoder:
    """Uses the network only for a hub model that is not in the cache, or is damaged there."""
    folder = Path(name).expanduser()
    if folder.is_dir() or folder.is_absolute() or name.startswith("."):
        return _open_folder(folder)
    files = _cached_files(name)
    if files is not None:
        try:
            return _open_checked(*files)
        except Exception as error:
            logger.warning("The cached copy of %s is damaged: %s", name, error)
    return _open_checked(*_download(name, report, again=files is not None))


def _open_folder(folder: Path) -> Encoder:
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    if weights is None or not (folder / _TOKENIZER).is_file():
        raise FileNotFoundError(f"{folder} must hold {_TOKENIZER} and model.onnx.")
    return Encoder(weights, folder / _TOKENIZER)


def _open_checked(weights: Path, tokenizer: Path) -> Encoder:
    encoder = Encoder(weights, tokenizer)
    # The cache names a large file by its digest. Damaged weights may well load.
    stored_as = weights.resolve().name
    if re.fullmatch("[0-9a-f]{64}", stored_as) and stored_as != encoder.sha256:
        raise ValueError(f"{weights.name} does not match its checksum.")
    return encoder


def _cached_files(name: str) -> tuple[Path, Path] | None:
    from huggingface_hub import try_to_load_from_cache

    def cached(file: str) -> Path | None:
        path = try_to_load_from_cache(name, file, revision=REVISIONS.get(name))
        return Path(path) if isinstance(path, str) else None

    weights, tokenizer = next(filter(None, map(cached, _WEIGHTS)), None), cached(_TOKENIZER)
    return (weights, tokenizer) if weights and tokenizer else None


def _download(name: str, report: Progress, *, again: bool) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(file: str) -> Path:
        bar = _progress_bar(file, report)
        return Path(
            hf_hub_download(
                name, file, revision=REVISIONS.get(name), force_download=again, tqdm_class=bar
            )
        )

    report("downloading")
    tokenizer = fetch(_TOKENIZER)
    for file in _WEIGHTS:
        try:
            return fetch(file), tokenizer
        except RemoteEntryNotFoundError:
            continue
    raise FileNotFoundError(f"{name} has no ONNX weights (looked for {', '.join(_WEIGHTS)}).")


def _progress_bar(file: str, report: Progress) -> Any:
    """A stand-in for the hub's bar, which would draw into the server's log."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        n: float

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            before, self.n = self.n, self.n + (n or 0)
            if self.total and (quarters := 4 * self.n // self.total) > 4 * before // self.total:
                report(f"downloading {file}, {quarters / 4:.0%} of {self.total / 1e6:.1f} MB")

    return Bar
