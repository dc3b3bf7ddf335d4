"""The verbs that people type. Each has a function that adds its arguments and one that runs it."""

from __future__ import annotations

import argparse
import importlib
import io
import keyword
import os
import sys
from typing import NoReturn

from rembric_client import VERBS, __version__
from rembric_client.arguments import suggestion
from rembric_client.errors import Trouble
from rembric_client.setup.terminal import printable


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"rembric: {message}. See `{self.prog} --help`.\n")


def parser_for(verb: str) -> argparse.ArgumentParser:
    """A verb is the module of its name, with `add_arguments(parser)` and `run(options)`."""
    name = verb.replace("-", "_") + "_" * (keyword.iskeyword(verb) or verb == "list")
    module = importlib.import_module(f"{__name__}.{name}")
    parser = _Parser(prog=f"rembric {verb}", description=VERBS[verb], allow_abbrev=False)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def run(verb: str, arguments: list[str]) -> int:
    if verb == "help" and arguments:
        verb, arguments = arguments[0], ["--help"]
    if verb not in VERBS:
        return _without_a_verb(verb)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    parser = parser_for(verb)
    # Otherwise a flag could not stand between a word and the list that follows it.
    is_mixed = parser.get_default("intermixed")
    options = (parser.parse_intermixed_args if is_mixed else parser.parse_args)(arguments)
    try:
        return int(options.run(options) or 0)
    except Trouble as trouble:
        print(f"rembric: {printable(trouble)}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"rembric: {error.filename or verb}: {error.strerror}.", file=sys.stderr)
    return 1


def _without_a_verb(word: str) -> int:
    if word == "--version":
        print(f"rembric {__version__}")
    elif word in ("help", "--help", "-h"):
        print("usage: rembric COMMAND [--help] ...\n")
        print("\n".join(f"  {verb:<12}{text}" for verb, text in VERBS.items()))
    else:
        is_servers = word in ("serve", "worker", "project", "token", "user", "backup", "restore")
        hint = "Run it where the server is installed." if is_servers else suggestion(word, VERBS)
        cause = f"The client has no command {word!r}. {hint}"
        print(f"rembric: {cause}", file=sys.stderr)
        return 2
    return 0
