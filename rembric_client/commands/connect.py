from __future__ import annotations

import argparse
import os
import subprocess
import time
from dataclasses import asdict

from rembric_client import config, hosts, local_server, projects, server, settings, spool
from rembric_client.commands import init, service
from rembric_client.console import shared
from rembric_client.distillation import choice
from rembric_client.errors import Trouble
from rembric_client.hosts.claude_code.setup import StatusLine
from rembric_client.payloads import Json, as_list, as_object
from rembric_client.setup import command, credentials, edits, releases, terminal
from rembric_client.setup.host import PERMISSION, Host
from rembric_client.transport import Address

CAPTURE_NOTICE = """\
In repositories that have a project, your prompts, the agent's tool calls and its replies go to
{url} and nowhere else. Secrets, and files such as .env or any that git ignores,
are removed on this machine first. Prompts and replies are kept for a year and tool output for
30 days, unless the project says otherwise. You alone can search them, and you can delete them; an
administrator's look at them is journaled. Memories are shared with everyone in the project, and so
are commit messages and a short summary of what each session asked and did."""

SERVER_NOTICE = """\
No server is running on this machine. Rembric can start one in the background, and start it again
whenever an agent or a command needs it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    names = ", ".join(hosts.NAMES)
    add("host", nargs="*", type=shared.host_name, help=f"{names} (default: those that it finds)")
    add(
        "-y",
        "--yes",
        action="store_true",
        help="do not ask before changing files or starting a server",
    )
    add("--server", default="", metavar="URL", help="the server (default: the local one)")
    add("--ca-file", default="", metavar="FILE", help="a private certificate authority, as PEM")
    add("--no-browser", action="store_true", help="ask for a token, although OAuth is on")
    switch = argparse.BooleanOptionalAction
    add("--auto-projects", action=switch, help="give each new repository a project of its own")
    add("--status-line", action=switch, help="show memory's state under Claude Code's prompt")
    versions = parser.add_mutually_exclusive_group().add_argument
    versions("--update", action="store_true", help="install the server's client for every host")
    versions("--rollback", action="store_true", help="go back to the client before the update")
    versions("--refresh", action="store_true", help=argparse.SUPPRESS)
    add("--budget", metavar="TOKENS", help="the most that one prompt is given (default: 1500)")
    for name, meaning in settings.SWITCHES.items():
        add(f"--{name.replace('_', '-')}", action=switch, help=meaning)
    add("--deny", action="append", metavar="GLOB", help="a path never to capture; may be repeated")
    add("--pin-scope", choices=settings.PIN_SCOPES, help="where a pin applies by default")
    choice.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.update or options.rollback:
        return _change_release(rollback=options.rollback)
    if options.refresh:
        for name in filter(config.load()["hosts"].__contains__, hosts.NAMES):
            host = hosts.setup(name)
            # A permission that the user has withdrawn stays withdrawn.
            _carry_out(name, edits.plan(e for e in host.edits() if e.summary != PERMISSION), [])
            print(f"{host.title} is up to date.")
        return 0
    flags = _flags(options)
    chosen = _chosen(options.host)
    if options.status_line and "claude-code" not in [host.name for host in chosen]:
        raise Trouble("Only Claude Code has a status line.", fix="Leave --status-line out.")
    _offer_server(chosen[0], options)
    if not [host for host in chosen if _connect(host, flags, options)]:
        raise Trouble("No agent was connected.")
    if not command.is_on_path():
        print(
            "The `rembric` command is in ~/.local/bin, which a new terminal has on its PATH."
            if command.reaches_new_terminals()
            else "To use the `rembric` command, add ~/.local/bin to your PATH."
        )
    if config.load().get("autoProjects"):
        return 0
    status = 0 if options.yes else _offer_project()
    print("Run `rembric init` in each repository that should have memory and has none yet.")
    return status


def _offer_server(host: Host, options: argparse.Namespace) -> None:
    is_named = options.server or os.environ.get("REMBRIC_SERVER_URL")
    if is_named or credentials.known_url(host.name) != local_server.url():
        return
    if service.could_start():
        print(SERVER_NOTICE)
        if options.yes or terminal.confirm("Start it, and keep it running?"):
            service.start()
        print()


def _offer_project() -> int:
    place = projects.Place(os.getcwd())
    if not place.root:
        return 0
    try:
        projects.resolve(place, config.load(), shared.connection(), server.PATIENCE)
    except Trouble as trouble:
        question = f"Give {terminal.short(place.root)} memory now?"
        if trouble.state == "no_project" and terminal.confirm(question):
            return init.run(argparse.Namespace(slug=None, yes=False, seed=False))
    return 0


def _chosen(names: list[str]) -> list[Host]:
    found = [host for host in map(hosts.setup, hosts.NAMES) if names == [] and host.is_present()]
    if not (names or found):
        raise Trouble("No agent was found.", fix=f"Name one of {', '.join(hosts.NAMES)}.")
    return found or list(map(hosts.setup, dict.fromkeys(names)))


def _flags(options: argparse.Namespace) -> Json:
    flags = {name: getattr(options, name) for name in settings.NAMES}
    flags["deny"] = options.deny and ",".join(options.deny)
    flags = {name: value for name, value in flags.items() if value is not None}
    if problems := settings.Settings(flags).problems:
        raise Trouble(problems[0])
    return flags


def _connect(host: Host, flags: Json, options: argparse.Namespace) -> bool:
    distiller = choice.chosen(options, choice.of_host(config.load(), host.name))
    located = credentials.locate(host.name, options.server, options.ca_file)
    wanted = host.edits()
    for edit in wanted:
        if isinstance(edit, StatusLine):
            edit.is_wanted = options.status_line
    changes, command_changes = edits.plan(wanted), command.changes()
    flags = as_object(config.of_host(config.load(), host.name).get("settings")) | flags
    _describe(host, located["url"], changes + command_changes, flags)
    if distiller:
        print(choice.NOTICE.format(title=distiller.title, cap=distiller.cap), end="\n\n")
    if not (options.yes or terminal.confirm(f"Connect {host.title}?")):
        return False
    releases.install(releases.bundle())
    command.remember_server_command()
    record = credentials.obtain(host.name, located, browser=not options.no_browser)
    with config.Editing() as stored:
        entry = as_object(stored["hosts"].pop(host.name, None))
        entry |= {"connection": record, "settings": flags, "connectedAt": time.time()}
        entry.pop("distiller", None)
        stored["hosts"][host.name] = entry | ({"distiller": asdict(distiller)} if distiller else {})
        if options.auto_projects is not None:
            stored["autoProjects"] = options.auto_projects
    _carry_out(host.name, changes, command_changes)
    if spool.waiting():
        spool.wake_drainer()
    print(f"{host.title} is connected. {host.next_step}\n")
    return True


def _describe(host: Host, url: str, changes: list[edits.Change], flags: Json) -> None:
    print(
        f"Connecting {host.title} to {url}", "changes:" if changes else "changes none of its files."
    )
    shared.show(changes)
    if flags:
        print("Its settings:", ", ".join(f"{name}={value}" for name, value in flags.items()))
    if flags.get("capture", True):
        print(f"\n{CAPTURE_NOTICE.format(url=url)}\n")
    else:
        print("\nCapture is off. Each prompt is still sent, scrubbed, to find memories for it.\n")
    if url.startswith("http:") and not Address(url).is_loopback:
        print("Warning: with http, the token and your work cross the network unencrypted.\n")
    if others := host.other_memory_tools():
        print(
            f"{host.title} also has {' and '.join(others)}. Both would capture and inject, which "
            "doubles the tokens, so consider turning one off.\n"
        )


def _carry_out(name: str, changes: list[edits.Change], command_changes: list[edits.Change]) -> None:
    backups = edits.backup_folder()
    for change in changes:
        # Stored after each, so that a failure does not forget the files made before it.
        with config.Editing() as stored:
            entry = config.of_host(stored, name)
            entry["created"] = as_list(entry.get("created"))
            change.carry_out(backups, entry["created"])
    command.carry_out(command_changes, backups)
    if backups.exists():
        print(f"The files as they were are in {terminal.short(backups)}.")


def _change_release(*, rollback: bool) -> int:
    before = releases.current()
    if not rollback:
        connection = shared.connection()
        response = connection.send("GET", releases.DOWNLOAD_PATH)
        connection.check(response)
        releases.install(response.body)
    elif earlier := releases.previous():
        releases.activate(earlier)
    else:
        raise Trouble("There is no earlier client to go back to.")
    if releases.current() == before:
        print(f"The client is already {before}.")
    else:
        print(f"The client is now {releases.current()}. `rembric connect --rollback` goes back.")
    # The client that is now current knows best what its hosts need.
    return subprocess.run(releases.command("connect", "--refresh")).returncode
