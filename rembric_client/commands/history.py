from __future__ import annotations

import argparse
import shutil
import textwrap
import time
from datetime import datetime, timezone
from typing import Any

from rembric_client import drainer, server
from rembric_client.console import requests, shared
from rembric_client.payloads import as_list, encode
from rembric_client.redaction import redact
from rembric_client.setup.terminal import printable

_LABELS = {"prompt": "asked: ", "error": "error: ", "reply": "", "text": ""}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", help="what to look for (default: the newest)")
    parser.add_argument("--from", metavar="WHEN", help="a date, or words such as 'last week'")
    parser.add_argument("--to", metavar="WHEN", help="the last day to search")
    parser.add_argument("--file", metavar="PATH", help="only work that touched this file")
    parser.add_argument("--branch", metavar="NAME", help="only work on this branch")
    kinds = ("exchange", "summary", "checkpoint", "handoff", "commit")
    parser.add_argument("--kind", choices=kinds, help="only entries of this kind")
    parser.add_argument("--limit", type=int, default=7, help="how many to show (default: 7)")
    parser.add_argument("--offset", type=int, default=0, help="how many to skip")
    parser.add_argument("--show", metavar="ID", help="print one entry whole")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each")
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.project_of(options, connection)
    drainer.drain(patience=5)
    if options.show:
        id = requests.whole_id(connection, options.show, project, "history")
        print_entry(connection, project, id, options.json)
    else:
        _search(connection, project, options)


def print_results(results: list[dict[str, Any]]) -> None:
    width, indent = min(shutil.get_terminal_size().columns, 100), "    "
    for result in results:
        print(_heading(result))
        for name, label in _LABELS.items():
            if result.get(name):
                text = printable(label + result[name])
                print(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent))
        if result.get("seeLater"):
            print(printable(f"    A later exchange may amend this: {result['seeLater']}"))
        print()


def _search(connection: server.Connection, project: str, options: argparse.Namespace) -> None:
    names = ("from", "to", "file", "branch", "kind", "limit", "offset")
    arguments = {name: getattr(options, name) for name in names}
    arguments["query"] = redact(shared.text_of(options.query))
    reply = connection.call_tool(project, "memory.search_history", arguments)
    results = as_list(reply.get("results"))
    if options.json:
        for result in results:
            print(encode(result).decode())
    elif not results:
        print(f"Nothing in the history of {project} matches.")
    else:
        print_results(results)
        more = f" --offset {reply['nextOffset']} gives more." if reply.get("nextOffset") else ""
        print(f"`rembric history --show ID` prints one whole.{more}")


def print_entry(connection: server.Connection, project: str, id: str, as_json: bool) -> None:
    offset: int | None = 0
    while offset is not None:
        reply = connection.call_tool(project, "memory.get_history", {"ids": [id], "offset": offset})
        for entry in reply["entries"]:
            if as_json:
                print(encode(entry).decode())
                continue
            if not offset:
                session = f"  session {entry['sessionId']}" if entry.get("sessionId") else ""
                print(_heading(entry) + printable(session))
            for part in entry["parts"]:
                print("\n" + printable(_LABELS[part["role"]] + part["text"]))
        offset = reply.get("nextOffset")


def _heading(entry: dict[str, Any]) -> str:
    moment = datetime.strptime(entry["at"], "%Y-%m-%dT%H:%MZ").replace(tzinfo=timezone.utc)
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(moment.timestamp()))
    branch = f" on {entry['branch']}" if entry.get("branch") else ""
    return printable(f"{entry['id']}  {when}  {entry['kind']} by {entry['by']}{branch}")
