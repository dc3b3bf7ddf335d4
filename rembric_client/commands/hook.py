"""Only the help: `cli.main` hands a real event straight to `rembric_client.hook`."""

from __future__ import annotations

import argparse

from rembric_client import hook, hosts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", help=f"whose event is on standard input: {', '.join(hosts.NAMES)}")


def run(options: argparse.Namespace) -> int:
    return hook.run([options.host])
