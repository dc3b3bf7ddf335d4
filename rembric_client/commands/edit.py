from __future__ import annotations

import argparse

from rembric_client.console import editor, listings, requests, shared
from rembric_client.errors import Trouble


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", help="a memory's id; its start is enough")
    listings.add_project_options(parser, "all")


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    projects = listings.projects_of(options, connection)
    found = requests.ask(connection, "row", id=options.id, kinds=["memory"], projects=projects)
    memory = found["row"]
    if memory["status"] != "active":
        fix = "".join(f"Edit its successor, {id}." for id in memory["replacedBy"][-1:])
        raise Trouble(f"That memory is {memory['status']}.", fix=fix)
    with editor.changes_to(memory) as wording:
        if not wording:
            print("Nothing was changed.")
            return
        reply = requests.ask(connection, "successor", id=memory["id"], wording=wording)
    id = reply.get("row", {}).get("id")
    print(shared.outcome(reply, f"Saved {id}. The earlier text stays as {memory['id']}."))
