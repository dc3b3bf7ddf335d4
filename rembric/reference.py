"""The pages of the manual that are generated from the code. `make docs` writes them."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import django
from django.core.management import load_command_class

from rembric import cli
from rembric.isolation import isolate_environment
from rembric_client.cli import VERBS as CLIENT_VERBS
from rembric_client.commands import parser_for

NOTICE = "<!-- Generated from the code by `make docs`. -->"


def settings_page() -> str:
    from rembric.settings import env

    rows = [
        (f"`{variable.name}`", variable.default and f"`{variable.default}`", variable.help)
        for variable in env.variables
    ]
    return _page(
        "# Settings",
        "The server reads these environment variables when it starts, and no `.env` file. "
        "`DATABASE_URL`, `PORT`, `DJANGO_*`, `CELERY_*` and `GRANIAN_*` have no effect on it.",
        _table(("Variable", "Default", "Meaning"), rows),
    )


def commands_page() -> str:
    return _page(
        "# Commands",
        "Every command explains itself with `--help`.",
        "## Beside an agent",
        "[The client](client.md) shows these at work.",
        *(block for verb in CLIENT_VERBS for block in _client_verb(verb)),
        "## On the server",
        "These work on the data folder and database that the [settings](settings.md) name. "
        "A failure is one line on standard error and exit status 1, or 2 for a mistyped command.",
        *(block for verb in cli.SERVER_VERBS for block in _server_verb(verb)),
    )


def tools_page() -> str:
    from rembric.mcp import reference

    return _page(*reference.blocks())


PAGES: dict[str, Callable[[], str]] = {
    "settings.md": settings_page,
    "commands.md": commands_page,
    "tools.md": tools_page,
}


def _client_verb(verb: str) -> Iterator[str]:
    yield f"### `rembric {verb}`"
    yield CLIENT_VERBS[verb]
    yield "\n".join(_arguments(parser_for(verb)))


def _server_verb(verb: str) -> Iterator[str]:
    yield f"### `rembric {verb}`"
    if verb == "manage":
        yield f"{cli.SERVER_VERBS[verb]} `rembric manage help` lists them."
        return
    parser = load_command_class("rembric", verb).create_parser("rembric", verb)
    yield parser.description or ""
    if parser.epilog:
        yield f"```sh\n{parser.epilog.removeprefix('example: ')}\n```"
    if items := list(_arguments(parser)):
        yield "\n".join(items)


def _arguments(parser: argparse.ArgumentParser, indent: str = "") -> Iterator[str]:
    # Not argparse's own help, which varies with the terminal and the version of Python.
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            helps = {choice.dest: choice.help for choice in action._choices_actions}
            for name, subparser in action.choices.items():
                yield _item(indent, name, helps.get(name))
                yield from _arguments(subparser, f"{indent}  ")
        elif action.dest != "help" and action.help != argparse.SUPPRESS:
            value = [] if action.nargs == 0 else [str(action.metavar or action.dest.upper())]
            flags = [" / ".join(f for f in action.option_strings if f.startswith("--"))]
            yield _item(indent, " ".join([*flags, *value]).strip(), action.help)


def _item(indent: str, name: str, text: str | None) -> str:
    return f"{indent}- `{name}`: {text}" if text else f"{indent}- `{name}`"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def _page(*blocks: str) -> str:
    return "\n\n".join([NOTICE, *blocks]) + "\n"


if __name__ == "__main__":
    isolate_environment()
    django.setup()
    for page_name, render in PAGES.items():
        Path(sys.argv[1], page_name).write_text(render(), encoding="utf-8")
