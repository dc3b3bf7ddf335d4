from __future__ import annotations

import argparse
import os

from rembric_client import config, drainer, git, settings, state
from rembric_client.console import listings, requests, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.projects import Place
from rembric_client.redaction import redact


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", help="the line to pin")
    parser.add_argument("--scope", choices=settings.PIN_SCOPES, help="where it applies")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--memory", metavar="ID", help="pin a memory")
    action("--remove", metavar="ID", help="remove a pin, or unpin a memory")
    action("--list", action="store_true", help="list the pins (the default, with no text)")
    parser.add_argument("--json", action="store_true", help="list them as JSON objects")
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> None:
    if options.text and (options.memory or options.remove or options.list):
        raise Trouble("Give a text or one of --memory, --remove and --list, not both.")
    connection = shared.connection()
    project = shared.project_of(options, connection)
    if target := options.memory or options.remove:
        target = requests.whole_id(connection, target, project, "memory", "pin")
        pin = connection.call_tool(
            project, "memory.pin", {"id": target, "pinned": not options.remove}
        )
        print(shared.outcome(pin, f"{'Unpinned' if options.remove else 'Pinned'} {target}."))
    elif options.text:
        flags = config.of_host(config.load(), connection.name).get("settings", {})
        place = Place(os.getcwd())
        scope = options.scope or settings.Settings(flags, place.file).pin_scope
        text = shared.text_of(options.text)
        arguments = {"text": redact(text), "scope": scope}
        if arguments["text"] != text:
            print("A secret or private span was removed from it.")
        pin = connection.call_tool(project, "memory.pin", arguments | _reach(scope, place, project))
        print(shared.outcome(pin, f"Pinned for this {scope}: {pin.get('id')}"))
    else:
        pins = requests.ask(connection, "pins", projects=[project])["rows"]
        if options.json:
            listings.print_json(pins)
        elif pins:
            listings.print_rows(pins, lambda pin: [f"{pin['text']} ({_scope_of(pin)})"])
        else:
            print(f"Nothing is pinned in {project}.")


def _scope_of(pin: Json) -> str:
    return " ".join(filter(None, (pin["scope"], pin["branch"])))


def _reach(scope: str, place: Place, project: str) -> Json:
    if scope == "branch":
        if not (branch := git.branch(place.root)):
            raise Trouble("No branch is checked out here.", fix="Use --scope project.")
        return {"branch": branch}
    if scope == "conversation":
        drainer.drain(patience=5)
        for session, known in state.recent():
            if known.get("project") == project and not known.get("ended"):
                return {"sessionId": session}
        raise Trouble(f"No conversation is open in {project}.", fix="Use --scope project.")
    return {}
