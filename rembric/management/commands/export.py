import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandParser

from memories.errors import InvalidInput
from memories.models import Project
from rembric.management.base import OPERATOR, Verb, output_path, person_named
from rembric.storage.data_folder import private_file
from rembric.transfer import exports

_SUFFIXES = {".md": "markdown", ".csv": "csv"}


class Command(Verb):
    example = "rembric export --project shop --to shop.jsonl"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add(
            "--project",
            action="append",
            default=[],
            metavar="SLUG",
            help="repeatable (default: all)",
        )
        add("--to", type=Path, metavar="FILE", help="where it goes (default: standard output)")
        add("--format", choices=list(exports.FORMATS), help="default: by FILE's ending, or jsonl")
        add("--remote", action="store_true", help="ask the server that the client uses")
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument(
            "--user", metavar="NAME", help="what this person may see (default: an administrator)"
        )
        whose.add_argument(
            "--everyone", action="store_true", help="with everybody's turns and private projects"
        )

    def handle(self, *args: Any, to: Path | None, everyone: bool, **options: Any) -> None:
        actor = OPERATOR
        if not everyone:
            person = person_named(options["user"])
            actor = replace(person.as_actor(), name=f"{OPERATOR.name}, as {person.username}"[:120])
        scope = exports.scope_of(actor, options["project"], everyone=everyone)
        format = options["format"] or _SUFFIXES.get(to.suffix.lower() if to else "", "jsonl")
        with _file(output_path(to)) if to else _standard_output() as file:
            exports.export(scope, format, file)

        withheld = []
        if format == "jsonl" and scope.withholds_traces():
            withheld.append("traces")
        others = Project.objects.exclude(owner=None).exclude(id__in=actor.projects())
        if not options["project"] and others.exists():
            withheld.append("private projects")
        if withheld:
            self.tell(f"Others' {' and '.join(withheld)} are left out. --everyone adds them.")


@contextmanager
def _standard_output() -> Iterator[IO[str]]:
    """UTF-8 with the format's own line ends, whatever the terminal's settings are."""
    text = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()


@contextmanager
def _file(path: Path) -> Iterator[IO[str]]:
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a file. Name one, or leave --to out.")
    try:
        with private_file(path) as file:
            yield file
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from None
