from __future__ import annotations

import argparse

from rembric_client.commands import shared
from rembric_client.console import requests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="+", help="a memory's id, or its start")
    shared.add_project_options(parser)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.tool_project_of(options, connection)
    ids = [requests.whole_id(connection, typed, project, "memory") for typed in options.id]
    for memory_id in ids:
        reply = connection.call_tool(project, "memory.archive", {"id": memory_id})
        print(shared.outcome(reply, f"Archived {memory_id}. The dashboard can bring it back."))
