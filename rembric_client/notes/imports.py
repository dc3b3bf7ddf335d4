"""What `rembric import` is alike in, on the server's machine and on one with only the client."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from urllib.parse import urlencode

from rembric_client import server
from rembric_client.arguments import Once
from rembric_client.payloads import Json
from rembric_client.server import Connection
from rembric_client.setup.terminal import printable
from rembric_client.text import one_line

DATABASE_NAMES = ("data.db", "engram.db", "claude-mem.db", "memory.db", "user-memory.db")
HEADINGS = ("PROJECT THERE", "PROJECT HERE", "HOLDS")
SOME_REFUSED = 3  # The exit status.
TYPES = ("user", "feedback", "project", "reference", "procedural")

_SECONDS = 1800


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--project", action=Once, metavar="SLUG", help="the project for all but private rows")
    add(
        "--map",
        action="append",
        default=[],
        metavar="NAME=SLUG",
        help="where one of the source's projects goes; with no SLUG it is left out",
    )
    add("--type", choices=TYPES, default="", help="of every memory (default: as the file shows)")
    add("--sync", action="store_true", help="replace or archive what the file no longer says")
    add("--dry-run", action="store_true", help="report what would happen, and write nothing")
    add("--hold", action="store_true", help="send everything to the inbox for approval")
    add("--yes", action="store_true", help="do not ask at a terminal")
    add("--column", default="", metavar="HEADING", help="of a CSV file, the one with the text")
    add("--encoding", default="", help="of a file that is not Unicode, such as cp1252")
    add("--dates", choices=("day-first", "month-first"), default="", help="how to read 01/02/2026")


def send(connection: Connection, project: str, data: bytes, options: Json) -> Json:
    query = urlencode({name: value for name, value in options.items() if value}, doseq=True)
    return connection.upload(f"{server.hook_path(project, 'import')}?{query}", data, _SECONDS)


def report_lines(report: Json) -> Iterator[str]:
    yield report["summary"]
    for each in report["reasons"]:
        more = each["count"] - len(each["places"])
        places = "; ".join(each["places"]) + (f"; and {more:,} more" if more else "")
        yield one_line(printable(f"{each['outcome'].capitalize()}: {each['reason']} ({places})"))
