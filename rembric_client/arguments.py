"""Help with what people type at a command line."""

from __future__ import annotations

import argparse
import difflib
from collections.abc import Iterable
from typing import Any

# What other tools call the same.
_SYNONYMS = {
    **dict.fromkeys(("add", "save", "new"), "remember"),
    **dict.fromkeys(("rm", "delete", "remove", "archive"), "forget"),
    **dict.fromkeys(("find", "grep", "query"), "search"),
    **dict.fromkeys(("get", "cat", "view"), "show"),
    **dict.fromkeys(("approve", "reject", "review"), "inbox"),
    **dict.fromkeys(("install", "setup", "login"), "connect"),
    **dict.fromkeys(("ls", "memories"), "list"),
    **dict.fromkeys(("start", "run"), "serve"),
    "uninstall": "disconnect",
    "log": "history",
}


class Once(argparse.Action):
    """For an option of which argparse would keep the last value, without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: Any, flag: Any = ""
    ) -> None:
        if getattr(given, self.dest) not in (self.default, value):
            parser.error(f"this command takes one {flag}, so run it once for each")
        setattr(given, self.dest, value)


def suggestion(word: str, verbs: Iterable[str]) -> str:
    """A sentence to follow the news that there is no such command."""
    word, verbs = word.lower().lstrip("-")[:40], list(verbs)
    meant = [verb for verb in verbs if verb == _SYNONYMS.get(word)]
    meant = meant or difflib.get_close_matches(word, verbs, 1, 0.65)
    return f"Did you mean `rembric {meant[0]}`?" if meant else "`rembric --help` lists them."
