from __future__ import annotations

import argparse
import time

from rembric_client import drainer, server
from rembric_client.commands import search
from rembric_client.console import listings, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list, encode
from rembric_client.redaction import redact
from rembric_client.setup.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", help="what to look for (default: the newest memories)")
    parser.add_argument(
        "--last", action="store_true", help="show what was added to the latest prompt"
    )
    parser.add_argument("--limit", type=int, default=8, help="how many to show (default: 8)")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each")
    shared.add_project_options(parser)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    if options.last:
        _show_last(connection, shared.project_of(options, connection), options.json)
        return
    query = redact(shared.text_of(options.query))
    arguments = {"limit": options.limit, **({"query": query} if query else {})}
    project = shared.tool_project_of(options, connection)
    if options.json:
        reply = connection.call_tool(project, "memory.search", arguments)
        listings.print_json(as_list(reply.get("memories")))
    else:
        place = server.PRIVATE_PROJECT if options.everywhere else project
        search.print_matches(connection, [place], query, options.limit, options.project is None)


def _show_last(connection: server.Connection, project: str, as_json: bool) -> None:
    drainer.drain(patience=5)
    path = server.hook_path(project, "activity?kind=recall&order=newest&limit=1")
    if not (found := as_list(connection.get(path).get("events"))):
        raise Trouble(f"No agent has been given a block in {project} yet.")
    if as_json:
        print(encode(found[0]).decode())
        return
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(found[0]["at"] / 1000))
    print(printable(f"{found[0]['agent']}, {when}\n\n{found[0]['data'].get('block')}"))
