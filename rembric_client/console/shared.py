"""What several verbs need."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from datetime import datetime

from rembric_client import config, files, hosts, limits, projects, server
from rembric_client.arguments import Once
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.server import Connection
from rembric_client.setup import edits, terminal

UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


def moment(text: str) -> int:
    """In milliseconds. A time with no zone is local."""
    try:
        if span := re.fullmatch(r"(\d{1,6})([mhdw])", text):
            seconds = time.time() - int(span[1]) * UNITS[span[2]]
        else:
            seconds = datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 12h, 7d or 2030-01-31") from None
    return max(0, int(seconds * 1000))


def host_name(text: str) -> str:
    if text not in hosts.NAMES:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(hosts.NAMES)}")
    return text


def add_project_options(parser: argparse.ArgumentParser, *, everywhere: bool = True) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--project", action=Once, metavar="SLUG", help="the project (default: this folder's)"
    )
    if everywhere:
        group.add_argument(
            "--everywhere",
            action="store_true",
            help="use your private project, which follows you into every repository",
        )


def existing_folder(path: str) -> str:
    if not os.path.isdir(folder := os.path.expanduser(path)):
        raise Trouble(f"There is no folder {path}.")
    return folder


def connection() -> Connection:
    return server.for_terminal(config.load())


def project_of(options: argparse.Namespace, connection: Connection) -> str:
    if getattr(options, "everywhere", False):
        return server.PRIVATE_PROJECT
    if options.project is not None:
        return projects.require_slug(options.project, "--project")
    return projects.resolve(projects.Place(os.getcwd()), config.load(), connection)


def tool_project_of(options: argparse.Namespace, connection: Connection) -> str:
    return tool_slug(project_of(options, connection), connection)


def tool_slug(project: str, connection: Connection) -> str:
    """MCP knows the private project only by its real slug."""
    if project == server.PRIVATE_PROJECT:
        project = connection.get(server.hook_path(project, "status")).get("project") or ""
    if not project:
        raise Trouble("You have no private memories.", fix="`remember --everywhere` saves one.")
    return project


def outcome(reply: Json, done: str) -> str:
    """What to say of a write, which the project's policy may have held."""
    held = "It waits for a curator's approval, in `rembric inbox`."
    return held if reply.get("status") == "held" else done


def text_of(words: list[str]) -> str:
    """The words, or standard input for `-`."""
    if words != ["-"]:
        return os.fsencode(" ".join(words)).decode(errors="replace").strip()
    data = sys.stdin.buffer.read(limits.STANDARD_INPUT_BYTES + 1)
    if len(data) > limits.STANDARD_INPUT_BYTES:
        raise Trouble(f"Standard input is larger than {limits.STANDARD_INPUT_BYTES:,} bytes.")
    try:
        return files.decode(data).lstrip("\ufeff").replace("\r\n", "\n").strip()
    except UnicodeError:
        raise Trouble("Standard input is neither UTF-8 nor UTF-16.") from None


def show(changes: list[edits.Change]) -> None:
    """One line for each file, and one for all the skills."""
    skills = [change for change in changes if change.summaries == ["skills"]]
    rows = [(c.path, ", ".join(c.summaries)) for c in changes if c not in skills or len(skills) < 2]
    if len(skills) > 1:
        folder = os.path.commonpath([change.path for change in skills])
        rows.append((skills[0].path.parent / folder, f"{len(skills)} skills"))
    width = max((len(terminal.short(path)) for path, _ in rows), default=0)
    for path, summary in rows:
        print(f"  {terminal.short(path):<{width}}  {summary}")
