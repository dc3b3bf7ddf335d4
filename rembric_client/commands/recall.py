from __future__ import annotations

import argparse
import textwrap
import time

from rembric_client import drainer, server
from rembric_client.commands import history, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list, encode
from rembric_client.redaction import redact
from rembric_client.setup.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", help="what to look for (default: the newest memories)")
    parser.add_argument(
        "--last", action="store_true", help="show the latest block that an agent got"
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
    reply = connection.call_tool(project, "memory.search", arguments)
    found = as_list(reply.get("memories"))
    for memory in found:
        if options.json:
            print(encode(memory).decode())
            continue
        stale = ", needs review" if memory.get("reviewState") == "needs_review" else ""
        print(printable(f"{memory['id']}  {memory.get('title')} ({memory.get('type')}{stale})"))
        text = memory.get("content") or memory.get("snippet") or ""
        if text != memory.get("title"):
            print(textwrap.indent(printable(text), "    "))
    if options.json:
        return
    if reply.get("historyLeads"):
        print("\nFrom history:" if found else f"No memory in {project} matches. From history:")
        asked = {"query": query, "limit": 3}
        history.print_results(
            connection.call_tool(project, "memory.search_history", asked)["results"]
        )
    elif not found:
        print(f"Nothing in {project} matches.")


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
