"""Talks with the person at the terminal."""

from __future__ import annotations

import getpass
import sys
from pathlib import Path

from rembric_client.errors import Trouble


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def ask(question: str, default: str = "", *, secret: bool = False) -> str:
    prompt = f"{question} [{default}]: " if default else f"{question}: "
    try:
        return (getpass.getpass(prompt) if secret else input(prompt)).strip() or default
    except EOFError:
        raise Trouble("Cancelled.") from None


def confirm(question: str) -> bool:
    if not is_interactive():
        raise Trouble("Nothing was changed.", fix="Run it again with --yes, or in a terminal.")
    return ask(f"{question} (y/n)", "y").lower() in ("y", "yes")


class Progress:
    """One line that is rewritten in place. A log gets a line for each tenth."""

    def __init__(self, noun: str, total: int) -> None:
        self.noun, self.total, self.tenths, self.width = noun, total, 0, 0

    def __call__(self, done: int) -> None:
        line = f"{done:,} of {self.total:,} {self.noun}"
        if sys.stderr.isatty():
            self.width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        elif done < self.total and (tenths := done * 10 // self.total) > self.tenths:
            self.tenths = tenths
            print(line, file=sys.stderr)

    def clear(self) -> None:
        if self.width:
            print(f"\r{' ' * self.width}\r", end="", file=sys.stderr, flush=True)


def short(path: Path | str) -> str:
    path = Path(path)
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


def printable(text: object) -> str:
    """Stored text must not be able to drive the terminal."""
    return "".join(char if char.isprintable() or char in "\n\t" else " " for char in str(text))
