from __future__ import annotations

import argparse

from rembric_client import config, drainer, files, hosts, local_server, spool
from rembric_client.console import shared
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list
from rembric_client.setup import command, credentials, edits, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", nargs="+", type=shared.host_name, help=", ".join(hosts.NAMES))
    # It asks nothing, but a script that connects with --yes will disconnect with it too.
    parser.add_argument("-y", "--yes", action="store_true", help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> None:
    for name in options.host:
        _disconnect(name)
    if not config.load()["hosts"] and local_server.consent():
        print("The local server stays. `rembric service stop` stops it.")
    if not config.load()["hosts"] and (waiting := spool.waiting()):
        print(f"{len(waiting)} unsent events stay in {terminal.short(files.home('spool'))}.")


def _disconnect(name: str) -> None:
    host, stored = hosts.setup(name), config.load()
    changes = edits.plan(host.edits(), undoing=True)
    if not changes and name not in stored["hosts"]:
        print(f"{host.title} is not connected.")
        return
    entry, backups = config.of_host(stored, name), edits.backup_folder()
    created = as_list(entry.get("created"))
    for change in changes:
        change.carry_out(backups, created)
    # Where there is only the client, the command is the one way to connect again. It is also
    # the way to stop a server that `connect` started.
    if set(stored["hosts"]) == {name} and command.server_command() and not local_server.consent():
        changes += command.carry_out(command.changes(undoing=True), backups)
    print(f"Removed from {host.title}:")
    shared.show(changes)
    drainer.drain(patience=10, seconds=10)
    try:
        credentials.give_up(config.of_host(config.load(), name).get("connection", {}))
    except Trouble as trouble:
        print(f"Its token was not revoked, so do that on the dashboard. {trouble.cause}")
    with config.Editing() as stored:
        stored["hosts"].pop(name, None)
    print(f"{host.title} is disconnected. Its memories stay on the server.")
