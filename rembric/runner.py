"""Runs a server verb, and turns each expected failure into one line."""

import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, execute_from_command_line, load_command_class
from django.db import DatabaseError

from memories.errors import Refusal
from rembric.databases import explain_failure
from rembric.isolation import isolate_environment
from rembric.storage import data_folder

# These Django commands read or write source code, and must not create a data folder.
SOURCE_COMMANDS = {"help", "--help", "-h", "makemigrations", "squashmigrations"}


def run(verb: str, arguments: list[str]) -> int:
    isolate_environment()
    try:
        _load_settings()
        if verb == "manage":
            _run_django_command(arguments or ["help"])
        else:
            _run_verb(verb, arguments)
        sys.stdout.flush()
    except (Refusal, ImproperlyConfigured, CommandError) as error:
        _say(str(error))
        return error.returncode if isinstance(error, CommandError) else 1
    except DatabaseError as error:
        _say(explain_failure(settings.DATABASES["default"], error))
        return 1
    return 0


def _load_settings() -> None:
    from rembric.configuration import env

    for warning in env.warnings:
        _say(f"Warning: {warning}")


def _run_django_command(arguments: list[str]) -> None:
    if arguments[0] not in SOURCE_COMMANDS:
        data_folder.prepare()
    execute_from_command_line(["rembric manage", *arguments])


def _run_verb(verb: str, arguments: list[str]) -> None:
    django.setup()
    command = load_command_class("rembric", verb)
    try:
        options = command.create_parser("rembric", verb).parse_args(arguments)
    except CommandError as error:
        mistake = str(error).removeprefix("Error: ").rstrip(".")
        raise CommandError(f"{mistake}. See `rembric {verb} --help`.", returncode=2) from None
    command.execute(**vars(options))


def _say(message: str) -> None:
    print("rembric:", " ".join(message.split()), file=sys.stderr)
