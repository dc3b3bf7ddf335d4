"""A profile's settings, in `$HERMES_HOME/rembric.json`."""

from __future__ import annotations

import json
import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

FILE_NAME = "rembric.json"
# Each number's default and its largest value. A hook has 4 s in all.
NUMBERS = {
    "recall_timeout": (1.5, 3),
    "health_timeout": (2.0, 3),
    "health_retry_seconds": (30.0, 3600),
    "shutdown_timeout": (30.0, 600),
    "recall_limit": (5, 20),
}


def load(home: str) -> dict[str, Any]:
    """A bad file or value is logged, and its default used."""
    try:
        written = _read(home)
    except (OSError, ValueError) as error:
        logger.warning("Rembric: cannot read %s: %s", Path(home, FILE_NAME), error)
        # The default project might be another profile's, and this is no slug.
        written = {"project": f"unknown, as {FILE_NAME} is unreadable"}
    settings: dict[str, Any] = {"project": str(written.get("project") or "").strip()}
    for name, (default, largest) in NUMBERS.items():
        value = written.get(name, default)
        if isinstance(value, bool) or not isinstance(value, (int, float)) or not value > 0:
            logger.warning("Rembric: %s is not a positive number, so it is %s.", name, default)
            value = default
        settings[name] = min(value, largest)
    return settings


def save(home: str, values: dict[str, Any]) -> None:
    try:
        written = _read(home)
    except ValueError as error:
        raise RuntimeError(f"{Path(home, FILE_NAME)} is not valid JSON: {error}.") from None
    path = Path(home, FILE_NAME).resolve()
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(json.dumps({"format": 1, **written, **values}, indent=2) + "\n")
    os.replace(draft.name, path)


def ask_project(current: str) -> str:
    print("\n  Give this profile a project of its own, or - to use that of the working directory.")
    print(f"  Project [{current or '-'}]: ", end="", flush=True)
    answer = sys.stdin.readline().strip() or current
    return "" if answer == "-" else answer


def _read(home: str) -> dict[str, Any]:
    path = Path(home, FILE_NAME)
    written = json.loads(path.read_bytes()) if path.exists() else {}
    if not isinstance(written, dict):
        raise ValueError("it holds no object")
    return written
