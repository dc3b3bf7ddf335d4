from __future__ import annotations

import argparse
import os
import re
import signal
import sys
import threading

from rembric_client.adapter import transports
from rembric_client.adapter.worker import Worker
from rembric_client.arguments import Once
from rembric_client.console import shared
from rembric_client.errors import Trouble


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-p",
        "--project",
        action=Once,
        default=".",
        metavar="FOLDER",
        help="the folder (default: this one)",
    )
    add("--platform", default="adapter", metavar="NAME", help="the agent that sessions will name")
    add("--http-port", type=int, metavar="PORT", help="also take events over HTTP, on loopback")
    add("--daemon", action="store_true", help="leave the sending to a background process")


def run(options: argparse.Namespace) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", options.platform):
        raise Trouble("--platform takes up to 40 letters, digits, dots and hyphens.")
    worker = Worker(
        options.platform, shared.existing_folder(options.project), daemon=options.daemon
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        if options.http_port is not None:
            _listen(worker, options.http_port)
        if options.http_port is None or transports.has_input():
            threading.Thread(target=transports.serve_lines, args=[worker], daemon=True).start()
        worker.stopping.wait()
    except KeyboardInterrupt:
        worker.stopping.set()
    worker.finish()


def _interrupt(*details: object) -> None:
    raise KeyboardInterrupt


def _listen(worker: Worker, port: int) -> None:
    token = os.environ.get("REMBRIC_ADAPTER_TOKEN", "").strip()
    try:
        bridge = transports.HttpBridge(worker, port, token)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", "") or "there is no such port"
        raise Trouble(f"Cannot listen on port {port}: {cause}.") from None
    threading.Thread(target=bridge.serve_forever, daemon=True).start()
    print(f"Listening on http://127.0.0.1:{bridge.server_port}", file=sys.stderr, flush=True)
