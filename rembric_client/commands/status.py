from __future__ import annotations

import argparse
import time

from rembric_client import config, server, spool, state
from rembric_client.console import listings, requests, shared
from rembric_client.distillation import choice, meter
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.setup.terminal import printable

_SERVER_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    listings.add_project_options(parser)


def run(options: argparse.Namespace) -> int:
    """What this machine knows is shown even when the server is away."""
    stored, connection = config.load(), shared.connection()
    caps = [each.cap for host in stored["hosts"] if (each := choice.of_host(stored, host))]
    status: Json = {
        "server": connection.url,
        "hosts": {host: int(state.last_heard(host) * 1000) or None for host in stored["hosts"]},
        "unsentEvents": len(spool.waiting()),
        "refusedEvents": len(spool.set_aside()),
        "distilling": meter.reading(max(caps)) if caps else None,
    }
    try:
        _ask_server(connection, options, status)
    except Trouble as trouble:
        status["trouble"] = str(trouble)
    if options.json:
        listings.print_json([status])
    else:
        for name, text in _lines(status):
            print(printable(f"{name:<12}{text}"))
    return int("trouble" in status)


def _ask_server(connection: server.Connection, options: argparse.Namespace, status: Json) -> None:
    status["version"] = connection.get("/healthz", _SERVER_SECONDS).get("version")
    try:
        projects = listings.projects_of(options, connection)
    except Trouble as trouble:
        if trouble.state != "no_project":
            raise
        projects, status["here"] = [], str(trouble)
    reply = requests.ask(connection, "overview", _SERVER_SECONDS, projects=projects)
    status |= {"person": reply["person"], "role": reply["role"], "projects": reply["rows"]}


def _lines(status: Json) -> list[tuple[str, str]]:
    version = f", version {status['version']}" if "version" in status else ""
    lines = [("Server", status["server"] + version)]
    if "person" in status:
        lines.append(("You", f"{status['person']}, {status['role']}"))
    lines += [(name.title(), status[name]) for name in ("trouble", "here") if name in status]
    for row in status.get("projects", []):
        counts = ", ".join(f"{name} {row[name]:,}" for name in ("memories", "sessions", "inbox"))
        lines.append(("Project", f"{listings.places([row['project']])}: {counts}"))
    for host, heard in status["hosts"].items():
        when = heard and time.strftime("%Y-%m-%d %H:%M", time.localtime(heard / 1000))
        lines.append(("Host", f"{host}, " + (f"last used {when}" if heard else "not used yet")))
    events = f"{status['unsentEvents']:,} unsent, {status['refusedEvents']:,} refused"
    is_clear = not (status["unsentEvents"] or status["refusedEvents"])
    lines.append(("Events", "all sent" if is_clear else f"{events}; see `rembric doctor`"))
    return [*lines, ("Distilling", status["distilling"] or "off")]
