from __future__ import annotations

import argparse
import sys
from urllib.parse import urlencode

from rembric_client import drainer, server
from rembric_client.console import requests, shared
from rembric_client.payloads import as_list, encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since", type=shared.moment, metavar="WHEN", help="30m, 12h, 7d or an ISO date"
    )
    parser.add_argument("--kind", help="only this kind of event, such as prompt, tool or recall")
    parser.add_argument("--session", metavar="ID", help="only this session")
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.project_of(options, connection)
    path = server.hook_path(project, "activity")
    drainer.drain(patience=5)
    if options.session:
        options.session = requests.whole_id(connection, options.session, project, "session")
    query = {name: getattr(options, name) for name in ("since", "kind", "session")}
    query = {name: value for name, value in query.items() if value} | {"limit": 500}
    while True:
        page = connection.get(f"{path}?{urlencode(query)}")
        sys.stdout.buffer.writelines(encode(event) + b"\n" for event in as_list(page.get("events")))
        sys.stdout.buffer.flush()
        if not page.get("cursor"):
            return
        query["cursor"] = page["cursor"]
