from __future__ import annotations

import argparse
import os

from rembric_client import drainer, spool
from rembric_client.capture import events
from rembric_client.console import shared
from rembric_client.errors import Trouble
from rembric_client.notes.imports import TYPES
from rembric_client.payloads import Json, as_list
from rembric_client.redaction import redact
from rembric_client.server import Connection
from rembric_client.setup.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", help="what to remember, or - to read standard input")
    parser.add_argument("--title", help="its title (default: taken from the text)")
    parser.add_argument("--type", choices=TYPES, help="its type (default: project)")
    parser.add_argument("--tag", action="append", help="a tag; may be repeated")
    shared.add_project_options(parser)


def run(options: argparse.Namespace) -> None:
    event = events.event("remember", _data(options), {"agent": "terminal"})
    connection, project = shared.connection(), ""
    try:
        project = shared.project_of(options, connection)
        [result] = drainer.deliver(connection, project, [event], seconds=10)
    except Trouble as trouble:
        if not trouble.is_outage:
            raise
        to = spool.destination(connection, project, os.getcwd())
        spool.add(to, event, durable=True, despite_cap=True)
        print(f"Queued. {trouble.cause} It is saved when the server is back.")
        return
    if result["status"] in ("rejected", "dropped"):
        raise Trouble(f"It was not saved. {result.get('message', '')}".strip())
    where = "every repository" if options.everywhere else project
    if "proposalId" in result:
        print(f"It waits for a curator's approval in {where}: {result['proposalId']}")
    else:
        print(f"Remembered for {where}: {result.get('memoryId')}")
        _name_conflicts(connection, options, as_list(result.get("mayConflictWith")))
    if spool.waiting():
        spool.wake_drainer()


def _name_conflicts(connection: Connection, options: argparse.Namespace, ids: list[str]) -> None:
    if not ids:
        return
    project = shared.tool_project_of(options, connection)
    print("It may repeat or contradict:")
    for memory in connection.call_tool(project, "memory.get_batch", {"ids": ids})["memories"]:
        print(printable(f"  {memory['id']}  {memory['createdAt'][:10]}  {memory['title']}"))
    print("Agents get both, marked, until you `rembric forget` one or `rembric inbox` decides.")


def _data(options: argparse.Namespace) -> Json:
    if not (text := shared.text_of(options.text)):
        raise Trouble("There is nothing to remember.")
    if (scrubbed := redact(text)) != text:
        print("A secret or private span was removed from it.")
    data = {
        "text": scrubbed,
        "title": options.title and redact(options.title),
        "type": options.type,
        "tags": options.tag and [redact(tag) for tag in options.tag],
    }
    return {name: value for name, value in data.items() if value}
