"""The programs that `.ci/install-tools` installs."""

import os
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("REMBRIC_TEST_TOOLS") or CACHE / "rembric-test-tools")
_GIVE_UP = pytest.fail if os.environ.get("CI") else pytest.skip


def tool(path):
    if not (TOOLS / path).exists():
        _GIVE_UP(f"{path} is missing. Run .ci/install-tools.")
    return TOOLS / path
