"""Puts the peers and their model into a cache folder outside the checkout."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.harness.report import progress
from benchmarks.harness.server import MODEL

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rembric-benchmarks")

_MODEL_FILES = ("config.json", "special_tokens_map.json", "tokenizer_config.json")
_CAN_LOAD_EXTENSIONS = "import sqlite3; sqlite3.Connection.enable_load_extension"


def install(folder: Path, requirements: Sequence[str]) -> None:
    done = folder / ".installed"
    if done.exists():
        return
    progress(f"installing {requirements[0]} into {folder}")
    subprocess.run([_python(), "-m", "venv", "--clear", folder], check=True)
    pip = [str(folder / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, *requirements], check=True)
    done.touch()


def model_folder() -> Path:
    """The very weights that Rembric runs, which are quicker than those that the peers ship."""
    folder = CACHE / "model"
    if (folder / "tokenizer.json").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), folder / "model.onnx")
    for name in _MODEL_FILES:
        shutil.copyfile(hf_hub_download(MODEL, name), folder / name)
    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_bytes())
    # As published it pads or cuts every text to 128 tokens. Rembric does neither.
    tokenizer["padding"], tokenizer["truncation"]["max_length"] = None, 256
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def _python() -> str:
    """basic-memory needs Python 3.12, and both servers load a SQLite extension."""
    own = CACHE / "python"
    for name in (str(own / "bin/python"), "python3.12", "python3.13"):
        check = [name, "-c", _CAN_LOAD_EXTENSIONS]
        if shutil.which(name) and not subprocess.run(check, capture_output=True).returncode:
            return name
    if not shutil.which("micromamba"):
        raise SystemExit(
            "The peers need a python3.12 that can load SQLite extensions."
            " Put one on the PATH, or install micromamba, which fetches one."
        )
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", str(own), "python=3.12"], check=True)
    return str(own / "bin/python")
