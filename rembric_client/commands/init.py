from __future__ import annotations

import argparse
import os

from rembric_client import config, projects, spool
from rembric_client.commands import first_day
from rembric_client.console import shared
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list
from rembric_client.projects import Place
from rembric_client.server import Connection
from rembric_client.setup import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", nargs="?", help="the project (default: named after the folder)")
    parser.add_argument("-y", "--yes", action="store_true", help="take the default without asking")
    parser.add_argument(
        "--seed", action="store_true", help="send earlier sessions and commits without asking"
    )


def run(options: argparse.Namespace) -> int:
    connection, place = shared.connection(), Place(os.getcwd())
    listed = as_list(connection.call_tool("", "project.list", {}).get("projects"))
    existing = [project["slug"] for project in listed]
    bound = _binding(place, connection)
    slug = options.slug or _choose(place, bound, existing, ask=not options.yes)
    projects.require_slug(slug, "the command")
    if place.written_slug not in ("", slug):
        cause = f"{place.file} names the project {place.written_slug!r}."
        raise Trouble(cause, fix="Change or remove that line, and try again.")
    if slug not in existing:
        connection.call_tool("", "project.create", {"slug": slug})
        print(f"Created the project {slug}.")
    only_here = "" if place.is_nested else _bind(place, connection, slug, bound)
    with config.Editing() as stored:
        if place.written_slug:
            stored["accepted"][place.file_key] = slug
        if only_here:
            stored["directories"][place.main] = slug
        elif not place.is_nested:
            stored["directories"].pop(place.main, None)
    folder = os.path.dirname(place.file) if place.is_nested else place.root or place.directory
    print(f"{terminal.short(folder)} now uses the project {slug}.")
    if only_here:
        print(f"That holds on this machine only. {only_here}")
    if spool.waiting():
        spool.wake_drainer()
    if place.chosen not in ("", slug) and not place.written_slug:
        print(f"REMBRIC_PROJECT_SLUG is {place.chosen!r} here, and outranks that. Unset it.")
        if options.seed:
            raise Trouble("Nothing was sent.")
        return 0
    asks = terminal.is_interactive() and not options.yes
    return first_day.offer(place, connection, slug, asks=asks, seeds=options.seed)


def _binding(place: Place, connection: Connection) -> dict[str, str]:
    try:
        return projects.binding(place, connection)
    except Trouble as trouble:
        if trouble.code != "repository_ambiguous":
            raise
        return {"slug": "", "fingerprint": "", "reason": trouble.cause}


def _choose(place: Place, bound: dict[str, str], existing: list[str], *, ask: bool) -> str:
    settled = place.written_slug or config.load()["directories"].get(place.main) or bound["slug"]
    if not settled and (trouble := projects.bound_elsewhere(bound)):
        raise trouble
    default = settled or projects.suggest_slug(place)
    if ask and terminal.is_interactive():
        print(f"Projects on the server: {', '.join(existing) or 'none'}")
        return terminal.ask("Project for this folder", default)
    if default in existing and not settled:
        raise Trouble(
            f"There is a project {default!r} already, which may be another repository's.",
            fix=f"Run `rembric init {default}` to share it, or give another name.",
        )
    return str(default)


def _bind(place: Place, connection: Connection, slug: str, bound: dict[str, str]) -> str:
    """Returns why the server cannot tell other machines, or ""."""
    if bound["slug"] == slug and not bound.get("knownAs"):
        return ""
    if bound["slug"] not in ("", slug):
        return f"The server binds the repository to {bound['slug']}; change that on the dashboard."
    if bound["reason"] == "no_fingerprint":
        return "Only a git repository with its first commit can be bound on the server."
    if not bound["fingerprint"]:
        return bound["reason"]
    headers = {projects.FINGERPRINT_HEADER: bound["fingerprint"]}
    try:
        connection.call_tool("", "project.bind_repository", {"slug": slug}, headers)
    except Trouble as trouble:
        if trouble.state != "refused":
            raise
        return trouble.cause
    bound = _binding(place, connection)
    if bound["slug"] != slug or bound.get("knownAs"):
        return "The server knows this history under other remotes; see the dashboard."
    return ""
