"""Runs in mem0's environment, and passes each line of standard input to the library."""

import json
import sys
from pathlib import Path

from mem0 import Memory  # type: ignore[import-not-found]

EMBEDDER = {"model": "sentence-transformers/all-MiniLM-L6-v2", "embedding_dims": 384}
STORE = {"path": str(Path.home() / "qdrant"), "on_disk": True, "embedding_model_dims": 384}

memory = Memory.from_config(
    {
        "embedder": {"provider": "fastembed", "config": EMBEDDER},
        "vector_store": {"provider": "qdrant", "config": STORE},
    }
)
for line in sys.stdin:
    request = json.loads(line)
    result = getattr(memory, request["method"])(**request["params"])
    print(json.dumps({"result": result}), flush=True)
