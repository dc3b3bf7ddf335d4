from __future__ import annotations

import argparse
import gzip
import os
import sys
import zlib

from rembric_client import files
from rembric_client.console import listings, requests, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import encode

_SUFFIXES = {".md": "markdown", ".csv": "csv"}
_SERVER_SECONDS = 1800


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, formats = parser.add_argument, ("jsonl", *_SUFFIXES.values())
    add("--to", default="", metavar="FILE", help="where it goes (default: standard output)")
    add("--format", choices=formats, help="default: by FILE's ending, or jsonl")
    listings.add_project_options(parser, "all")
    requests.add_password_option(parser)


def run(options: argparse.Namespace) -> None:
    path = options.to and _writable(options.to)
    format = options.format or _SUFFIXES.get(os.path.splitext(path)[1].lower(), "jsonl")
    connection = shared.connection()
    asked = {"projects": listings.projects_of(options, connection), "format": format}
    if format == "jsonl":
        asked["password"] = requests.password(connection, options)
    route = f"{requests.ROUTES}/export"
    response = connection.send("POST", route, encode(asked), seconds=_SERVER_SECONDS)
    connection.check(response)
    try:
        data = gzip.decompress(response.body)
    except (OSError, EOFError, zlib.error):
        raise Trouble("The export did not arrive whole.", "not_responding") from None
    if path:
        files.write(path, data, durable=True)
        print(f"Wrote {len(data):,} bytes to {options.to}.", file=sys.stderr)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    if format == "jsonl":
        print("Other people's traces and private projects are left out.", file=sys.stderr)


def _writable(name: str) -> str:
    path = os.path.abspath(os.path.expanduser(name))
    shared.existing_folder(os.path.dirname(path))
    if os.path.exists(path) and not os.path.isfile(path):
        raise Trouble(f"{name} is not a file.", fix="Name one, or leave --to out.")
    return path
