from __future__ import annotations

import argparse

from rembric_client.commands import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="+", help="a memory's id, as `rembric recall` shows it")
    shared.add_project_options(parser)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.tool_project_of(options, connection)
    for memory_id in options.id:
        connection.call_tool(project, "memory.archive", {"id": memory_id})
        print(f"Archived {memory_id}. The dashboard can bring it back.")
