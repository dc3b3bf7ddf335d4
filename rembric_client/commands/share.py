from __future__ import annotations

import argparse

from rembric_client import drainer
from rembric_client.console import listings, requests, shared
from rembric_client.payloads import Json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    for flag, change, meaning in (
        ("--from-now", "from_now", "share your prompts and replies from now on"),
        ("--all", "all", "share the earlier ones too"),
        ("--stop", "stop", "make them all private again"),
    ):
        add(flag, dest="change", action="store_const", const=change, help=meaning)
    add("--keep-out", metavar="SESSION", help="keep one session private: its id, or the start")
    requests.add_password_option(parser)
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    project = shared.project_of(options, connection)
    asked = {"project": project, "change": options.change}
    if options.keep_out is not None:
        drainer.drain(patience=5)
        asked |= {"change": "keep_out", "session": options.keep_out}
    elif options.change in ("from_now", "all"):
        asked["password"] = requests.password(connection, options)
    state = requests.ask(connection, "sharing", **asked)
    print(_in_words(state, project))
    if count := state["keptOut"]:
        print(f"{count} {'session is' if count == 1 else 'sessions are'} kept out.")


def _in_words(state: Json, project: str) -> str:
    if state["suspended"]:
        return f"Your history in {project} is private, since agents' text needs approval there."
    if not state["shared"]:
        return f"Your history in {project} is private. --from-now or --all shares it."
    extent = f"since {listings.minute(state['since'])}" if state["since"] else "wholly"
    return f"Your history is shared with {project}, {extent}. --stop makes it private again."
