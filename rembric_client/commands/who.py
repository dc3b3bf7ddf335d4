from __future__ import annotations

import argparse

from rembric_client.console import listings, requests, shared
from rembric_client.payloads import Json
from rembric_client.redaction import redact


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("subject", nargs="*", help="only work on this (default: the latest)")
    listings.add_options(parser, limit=10)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    projects = listings.projects_of(options, connection)
    query = redact(shared.text_of(options.subject))
    reply = requests.ask(connection, "work", projects=projects, query=query, limit=options.limit)
    if options.json:
        listings.print_json(reply["rows"])
    elif reply["rows"]:
        listings.print_rows(reply["rows"], _cells, lambda work: ", ".join(work["files"]))
    else:
        print(f"No recent summary or shared history in {listings.places(projects)} matches.")
    listings.say_if_more(reply["more"])


def _cells(work: Json) -> list[str]:
    return [work["branch"], "open" if work["open"] else "stopped", work["title"]]
