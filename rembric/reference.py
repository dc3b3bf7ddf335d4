"""The pages of the manual that are generated from the code. `make docs` writes them."""

import argparse
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType

import django
from django.core.management import load_command_class

from memories import limits
from rembric import cli
from rembric.isolation import isolate_environment
from rembric_client import limits as client_limits
from rembric_client.cli import VERBS as CLIENT_VERBS
from rembric_client.commands import parser_for

NOTICE = "<!-- Generated from the code by `make docs`. -->"
ADJUSTABLE_LIMITS = {
    "MAX_BODY_BYTES": "A request's body",
    "RATE_LIMIT_RPS": "Requests of a token each second",
    "RATE_LIMIT_BURST": "Requests of a token at once",
}


def settings_page() -> str:
    from rembric.configuration import env

    rows = [
        (f"`{variable.name}`", variable.default and f"`{variable.default}`", variable.help)
        for variable in env.variables
    ]
    return _page(
        "# Settings",
        "To change how the server runs, set a variable: `REMBRIC_PORT=9000 rembric serve`. "
        "The client has [its own settings](client.md#settings).",
        "The server reads these environment variables when it starts, and no `.env` file. "
        "`DATABASE_URL`, `PORT`, `DJANGO_*` and `CELERY_*` have no effect on it.",
        _table(("Variable", "Default", "Meaning"), rows),
    )


def commands_page() -> str:
    return _page(
        "# Commands",
        "Look up a command's options here, or with `--help`, as in `rembric search --help`. "
        "The [glossary](glossary.md) explains Rembric's own words.",
        "## On the agent's machine",
        "[The client](client.md) and [The terminal](terminal.md) have examples.",
        *(block for verb in CLIENT_VERBS for block in _client_verb(verb)),
        "## On the server",
        "These work on the data folder and database that the [settings](settings.md) name. "
        "A failure is one line on standard error and exit status 1, or 2 for a mistyped command.",
        *(block for verb in cli.SERVER_VERBS for block in _server_verb(verb)),
    )


def tools_page() -> str:
    from rembric.mcp import reference

    return _page(*reference.blocks())


def limits_page() -> str:
    from rembric.configuration import env

    defaults = {variable.name: variable.default for variable in env.variables}
    adjustable = [
        (what, _amount(name, int(defaults[name])), "Refused", f"Setting `{name}`")
        for name, what in ADJUSTABLE_LIMITS.items()
    ]
    rows = [*adjustable, *_limits(limits, "Server"), *_limits(client_limits, "Client")]
    return _page(
        "# Limits",
        "If something is too large, the error names the limit, and nothing is stored:",
        "```console\n"
        "$ rembric remember --title \"$(printf 'x%.0s' {1..101})\" hello\n"
        "rembric: It was not saved. title: has 101 characters; the limit is 100.\n"
        "```",
        "The first rows are "
        "[settings](settings.md), shown with their defaults; the rate applies only with "
        "`RATE_LIMIT_ENABLED`. The rest are fixed, in `memories/limits.py` for the server and "
        "`rembric_client/limits.py` for the client.",
        _table(("What", "Limit", "Beyond the limit", "Name"), rows),
    )


PAGES: dict[str, Callable[[], str]] = {
    "settings.md": settings_page,
    "commands.md": commands_page,
    "tools.md": tools_page,
    "limits.md": limits_page,
}


def _limits(module: ModuleType, side: str) -> Iterator[tuple[str, ...]]:
    """A comment on its own line says what happens past the limits below it."""
    outcome = ""
    for line in inspect.getsource(module).splitlines():
        code, _, comment = line.partition("# ")
        name = code.partition(" = ")[0]
        if comment and not code:
            outcome = comment.removesuffix(".")
        elif name.isupper():
            if not comment:
                raise ValueError(f"Say in a comment what {module.__name__}.{name} limits.")
            yield comment, _amount(name, getattr(module, name)), outcome, f"{side} `{name}`"


def _amount(name: str, number: int) -> str:
    if "BYTES" not in name:
        return f"{number:,}"
    units = {"GiB": 1024**3, "MiB": 1024**2, "KiB": 1024, "bytes": 1}
    return next(f"{number // size:,} {unit}" for unit, size in units.items() if number % size == 0)


def _client_verb(verb: str) -> Iterator[str]:
    yield f"### `rembric {verb}`" + (", with only the client" if verb in cli.SERVER_VERBS else "")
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
