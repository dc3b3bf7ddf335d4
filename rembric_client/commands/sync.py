from __future__ import annotations

import argparse
import os
from collections.abc import Sequence

from rembric_client import config, host_memories, hosts, projects, updates
from rembric_client.console import shared
from rembric_client.notes import imports
from rembric_client.projects import Place
from rembric_client.server import Connection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        action="append",
        choices=hosts.WITH_MEMORIES,
        help="only this agent's memories; may be repeated",
    )
    how = parser.add_mutually_exclusive_group().add_argument
    how("--dry-run", action="store_true", help="report what would happen, and store nothing")
    how("--once", action="store_true", help="do not go on sending them as they change")
    how("--off", action="store_true", help="stop sending them; what was shared stays")


def run(options: argparse.Namespace) -> int:
    connection, place = shared.connection(), Place(os.getcwd())
    project = projects.resolve(place, config.load(), connection)
    chosen = list(dict.fromkeys(options.host or hosts.WITH_MEMORIES))
    if options.off:
        updates.agree(place, project, *chosen, on=False)
        print(f"The memories of {', '.join(chosen)} no longer follow into {project}.")
        return 0
    status = share(chosen, place, connection, project, dry_run=options.dry_run)
    if not (options.dry_run or options.once):
        follow(chosen, place, project)
    return status


def share(
    chosen: Sequence[str],
    place: Place,
    connection: Connection,
    project: str,
    *,
    dry_run: bool = False,
) -> int:
    status = 0
    for host in chosen:
        title = hosts.setup(host).title
        if not (report := host_memories.share(host, place, connection, project, dry_run=dry_run)):
            print(f"{title} has no memories here yet.")
            continue
        summary, *reasons = imports.report_lines(report)
        print(f"{title}: {summary}")
        for _, target, holds in report["projects"]:
            if holds != "nothing":
                print(f"  {holds} for {'you alone' if target.startswith('~') else target}")
        print("".join(f"  {reason}\n" for reason in reasons), end="")
        status = imports.SOME_REFUSED if report["refused"] else status
    return status


def follow(chosen: Sequence[str], place: Place, project: str) -> None:
    updates.agree(place, project, *chosen)
    print("Changes to their memories follow after each turn. `rembric sync --off` stops that.")
