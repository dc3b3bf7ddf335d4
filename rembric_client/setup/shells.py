"""The shells in which hosts run a hook: how to write a command for each, and how to run it."""

from __future__ import annotations

import re
import shlex
import shutil
import sys
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"


class Posix:
    def line(self, words: list[str]) -> str:
        return shlex.join(map(_with_slashes, words))

    def harmless(self, words: list[str]) -> str:
        """Python exits 2 when its script is gone, and 2 would block the agent."""
        return f"{self.line(words)} || exit 0"

    def command(self, line: str) -> list[str]:
        if not IS_WINDOWS:
            return ["/bin/sh", "-c", line]
        # The `bash` on the PATH of Windows is WSL's. Git's lies beside git.
        folders = Path(shutil.which("git") or "").parents
        found = filter(Path.exists, (folder / "bin" / "bash.exe" for folder in folders))
        return [str(next(found, "sh")), "-c", line]


class Grouped(Posix):
    """Cursor appends its event as a here-document, which has to reach the first command."""

    def harmless(self, words: list[str]) -> str:
        return f"{{ {super().harmless(words)}; }}"


class PowerShell:
    """Only what version 5.1 has, since that is the one that comes with Windows."""

    def line(self, words: list[str]) -> str:
        # A quoted program needs `&` before it, which some hosts add and others do not. An
        # escaped one runs either way.
        program, *arguments = map(_with_slashes, words)
        return " ".join([re.sub(r"[^\w/:.-]", r"`\g<0>", program), *map(self._quoted, arguments)])

    def harmless(self, words: list[str]) -> str:
        return f"{self.line(words)}; exit 0"

    def command(self, line: str) -> list[str]:
        program = shutil.which("pwsh") or "powershell"
        return [program, "-NoProfile", "-NonInteractive", "-Command", line]

    def _quoted(self, word: str) -> str:
        if re.fullmatch(r"-?[A-Za-z][A-Za-z-]*", word):
            return word
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _with_slashes(word: str) -> str:
    return word.replace("\\", "/") if IS_WINDOWS else word
