"""What the server verbs share."""

import argparse
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from pydantic.alias_generators import to_camel

from memories import clock
from memories.access import system_actor
from memories.errors import InvalidInput
from oauth import people
from oauth.models import Person
from rembric.cli import SERVER_VERBS
from rembric.storage import data_folder, installation
from rembric.transfer.backups import postgres, sqlite

OPERATOR = system_actor("command line")


class Verb(BaseCommand):
    """A command of `rembric`. It may raise a `Refusal`, which the user sees as one line."""

    requires_system_checks = []
    example = ""
    prepares_installation = True
    prints_json = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.help = self.help or SERVER_VERBS[subcommand]
        parser = CommandParser(
            prog=f"{prog_name} {subcommand}",
            description=self.help,
            epilog=f"example: {self.example}" if self.example else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        # Django's own options would only clutter the help, but its machinery reads their values.
        parser.set_defaults(
            verbosity=1,
            settings=None,
            pythonpath=None,
            traceback=False,
            no_color=False,
            force_color=False,
        )
        self.add_arguments(parser)
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.prints_json = options.get("json", False)
        if not self.prepares_installation:
            return super().execute(*args, **options)
        with data_folder.in_use():
            installation.prepare()
            return super().execute(*args, **options)

    def tell(self, message: str) -> None:
        """Speaks to the person on standard error, which keeps standard output for results."""
        self.stderr.write(message, style_func=str)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        if self.prints_json:
            names = [
                to_camel(heading.lower().replace(" ", "_").replace("-", "_"))
                for heading in headings
            ]
            for row in rows:
                self.stdout.write(json.dumps(dict(zip(names, row, strict=True)), default=clock.iso))
            return
        lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object for each")


def person_named(username: str | None) -> Person:
    """Without a name, the first administrator."""
    return installation.first_administrator() if username is None else people.get_person(username)


def output_path(path: Path) -> Path:
    """A slip of the shell's completion must not cost a database, a backup or a key."""
    path = path.expanduser()
    if os.path.isfile(path):
        folder = path.resolve().parent
        is_ours = folder in (settings.DATA_DIR.resolve(), settings.BACKUP_DIR.resolve())
        with suppress(OSError), path.open("rb") as file:
            is_ours |= file.read(len(sqlite.MAGIC)).startswith((sqlite.MAGIC, postgres.MAGIC))
        if is_ours and path.suffix.lower() not in (".jsonl", ".csv", ".md"):
            raise InvalidInput(f"{path} is a database, or a file of the server. Name another.")
    return path


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}Z"
    return printable("-" if value is None or value == "" else str(value))
