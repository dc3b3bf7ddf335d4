from __future__ import annotations

import argparse
import os

from rembric_client import drainer, files, log, server, spool
from rembric_client.checkup import Checkup
from rembric_client.console import shared
from rembric_client.payloads import encode
from rembric_client.setup import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", nargs="*", type=shared.host_name, help="(default: all connected)")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each check")
    stuck = parser.add_mutually_exclusive_group().add_argument
    stuck("--resend", action="store_true", help="send stuck events again, to the connected server")
    stuck("--discard", action="store_true", help="delete the events that cannot be sent")


def run(options: argparse.Namespace) -> int:
    if options.resend:
        drainer.resend(shared.connection())
    if options.discard:
        _discard()
    is_healthy = True
    for finding in Checkup(os.getcwd(), options.host).findings():
        is_healthy &= finding.state in ("ok", "warming")
        if options.json:
            print(encode(vars(finding)).decode())
            continue
        label = finding.state.replace("_", " ")
        print(terminal.printable(f"{label:<19} {finding.subject}: {finding.detail}"))
        if finding.fix:
            print(terminal.printable(f"{'':<19} {finding.fix}"))
    if not (options.json or is_healthy) and os.path.exists(log.path()):
        print(
            f"\nThe log is scrubbed, and safe to attach to a report: {terminal.short(log.path())}"
        )
    return 0 if is_healthy else 1


def _discard() -> None:
    stuck = spool.waiting()
    troubles = drainer.drain(patience=server.PATIENCE)
    if outage := next((trouble for trouble in troubles if trouble.is_outage), None):
        raise outage  # These events are only late.
    doomed = [*filter(os.path.exists, stuck if troubles else []), *spool.set_aside()]
    for path in doomed:
        files.remove(path)
    print(f"Deleted {len(doomed)} events.")
