from __future__ import annotations

import argparse

from rembric_client import drainer
from rembric_client.console import listings, shared
from rembric_client.payloads import Json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mine", action="store_true", help="only your own")
    listings.add_options(parser, limit=20)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    projects = listings.projects_of(options, connection)
    drainer.drain(patience=5)
    asked = {"projects": projects, "mine": options.mine}
    rows, more = listings.fetch(connection, "sessions", options.limit, **asked)
    if options.json:
        listings.print_json(rows)
    elif rows:
        listings.print_rows(rows, _cells)
    else:
        print(f"There are no sessions in {listings.places(projects)}.")
    listings.say_if_more(more)


def _cells(session: Json) -> list[str]:
    return [session[name] for name in ("agent", "status", "title")]
