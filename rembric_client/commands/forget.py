from __future__ import annotations

import argparse

from rembric_client.console import listings, requests, shared
from rembric_client.payloads import Json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="+", help="a memory's id, or its start")
    shared.add_project_options(parser)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.tool_project_of(options, connection)
    asked: Json = {"kinds": ["memory"], "projects": [project], "recalled": options.project is None}
    memories = [requests.ask(connection, "row", id=id, **asked)["row"] for id in options.id]
    for memory in memories:
        home = memory["project"]
        slug = shared.tool_slug(home, connection)
        reply = connection.call_tool(slug, "memory.archive", {"id": memory["id"]})
        where = "" if slug == project else f" in {listings.places([home])}"
        done = f"Archived {memory['id']}{where}. The dashboard can bring it back."
        print(shared.outcome(reply, done))
