from __future__ import annotations

import argparse

from rembric_client.console import listings, shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    listings.add_filters(parser)
    listings.add_options(parser, limit=20)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    projects = listings.projects_of(options, connection)
    filters = {name: getattr(options, name) for name in ("type", "tag", "status")}
    rows, more = listings.fetch(connection, "memories", options.limit, projects=projects, **filters)
    if options.json:
        listings.print_json(rows)
    elif rows:
        listings.print_rows(rows, listings.memory_cells)
    elif any(filters.values()):
        print(f"Nothing in {listings.places(projects)} matches.")
    else:
        print(f"There are no memories in {listings.places(projects)} yet.")
    listings.say_if_more(more)
