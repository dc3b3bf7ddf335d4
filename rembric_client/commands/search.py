from __future__ import annotations

import argparse

from rembric_client import server
from rembric_client.commands import history
from rembric_client.console import listings, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.redaction import redact

_FROM_HISTORY = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", help="what to look for, or - to read standard input")
    listings.add_filters(parser)
    listings.add_options(parser, limit=8)


def run(options: argparse.Namespace) -> None:
    if not (query := redact(shared.text_of(options.query))):
        raise Trouble("There is nothing to look for.", fix="`rembric list` shows the newest.")
    connection = shared.connection()
    projects = listings.projects_of(options, connection)
    filters = {name: getattr(options, name) for name in ("type", "tag", "status")}
    recalled = not options.project
    if options.json:
        asked = {"query": query, "projects": projects, "recalled": recalled, **filters}
        rows, more = listings.fetch(connection, "memories", options.limit, **asked)
        listings.print_json(rows)
        listings.say_if_more(more)
    else:
        print_matches(connection, projects, query, options.limit, recalled, **filters)


def print_matches(
    connection: server.Connection,
    projects: list[str],
    query: str,
    limit: int,
    recalled: bool,
    **filters: object,
) -> None:
    """`recalled` adds the other projects that an agent's block draws on."""
    asked = {"query": query, "projects": projects, "recalled": recalled, **filters}
    rows, more = listings.fetch(connection, "memories", limit, **asked)
    listings.print_rows(rows, listings.memory_cells, listings.memory_text, projects)
    listings.say_if_more(more)
    told: list[Json] = []
    if query and len(rows) < _FROM_HISTORY and not any(filters.values()):
        for project in (each for each in projects if each != server.PRIVATE_PROJECT):
            asked = {"query": query, "limit": _FROM_HISTORY}
            told += connection.call_tool(project, "memory.search_history", asked)["results"]
    place = listings.places(projects)
    if told:
        print("\nFrom history:" if rows else f"No memory in {place} matches. From history:")
        history.print_results(told)
    elif not rows:
        print(f"Nothing in {place} matches.")
