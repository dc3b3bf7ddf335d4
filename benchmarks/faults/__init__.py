"""Agents keep working while everything under them fails. Then their ledger is audited."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness.options import CHECKOUT, Options
from benchmarks.harness.report import Table
from benchmarks.harness.server import MODEL

DATABASES = ("SQLite", "PostgreSQL")
MOST_SECONDS = 1500


def run(options: Options) -> list[Table]:
    return [survive(database, options.quick) for database in DATABASES]


def survive(database: str, quick: bool) -> Table:
    """In namespaces of its own: it has loopback and a small disk, and leaves no process behind."""
    from huggingface_hub import hf_hub_download

    model = [
        hf_hub_download(MODEL, name) for name in ("onnx/model_quantized.onnx", "tokenizer.json")
    ]
    as_user = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
    unshare = ["unshare", *as_user, "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], *map(str, programs), "/usr/sbin", "/sbin"])
    with tempfile.TemporaryDirectory(prefix="rembric-faults-") as scratch:
        os.chmod(scratch, 0o711)
        printed = subprocess.check_output(
            [*unshare, sys.executable, "-m", "benchmarks.faults.trial"],
            input=json.dumps({"database": database, "quick": quick, "model": model}),
            env={"PATH": path, "HOME": scratch, "TMPDIR": scratch},
            cwd=CHECKOUT,
            text=True,
            timeout=MOST_SECONDS,
        )
    return Table(**json.loads(printed))
