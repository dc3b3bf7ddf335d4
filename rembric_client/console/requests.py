"""Calls the server's routes for the terminal."""

from __future__ import annotations

import argparse
import sys

from rembric_client import server
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.server import Connection
from rembric_client.setup import terminal
from rembric_client.transport import Address

ROUTES = "/api/terminal/v1"
_WHOLE_ID = 26


def ask(
    connection: Connection, route: str, seconds: float = server.PATIENCE, **body: object
) -> Json:
    given = {name: value for name, value in {"projects": [], **body}.items() if value is not None}
    try:
        return connection.post(f"{ROUTES}/{route}", given, seconds)
    except Trouble as trouble:
        if trouble.cause.startswith("No route takes"):
            raise Trouble("The server is too old for this command.", fix="Upgrade it.") from None
        if trouble.code == "project_not_found":
            fix = "`rembric status --all-projects` lists yours, and `rembric init` makes one."
            raise Trouble(trouble.cause, trouble.state, fix=fix) from None
        raise


def whole_id(connection: Connection, typed: str, project: str, *kinds: str) -> str:
    if len(typed) >= _WHOLE_ID:
        return typed
    return str(ask(connection, "row", id=typed, kinds=kinds, projects=[project])["row"]["id"])


def add_password_option(parser: argparse.ArgumentParser) -> None:
    meaning = "read your password, or the admin token, from standard input"
    parser.add_argument("--password-stdin", action="store_true", help=meaning)


def password(connection: Connection, options: argparse.Namespace) -> str:
    """What proves that a person is asking. It is never stored, since agents can read files."""
    if options.password_stdin:
        return sys.stdin.buffer.readline(4096).decode("utf-8-sig", "replace").rstrip("\r\n")
    if not terminal.is_interactive():
        fix = "Run it in a terminal, or with --password-stdin."
        raise Trouble("This is for people, and an agent's token is not enough.", fix=fix)
    if connection.url.startswith("http:") and not Address(connection.url).is_loopback:
        print("Warning: with http, your password crosses the network unencrypted.", file=sys.stderr)
    about = ask(connection, "projects")
    person = terminal.printable(about["person"])
    if about["hasPassword"]:
        return terminal.ask(f"Password of {person} at {connection.url}", secret=True)
    hint = f"{person} has no password. On the server, `rembric user password {person}` sets one."
    print(hint, file=sys.stderr)
    return terminal.ask(f"Admin token of {connection.url}", secret=True)
