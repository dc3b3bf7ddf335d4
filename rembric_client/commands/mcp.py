from __future__ import annotations

import argparse
import os

from rembric_client.bridge import Bridge
from rembric_client.commands import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="", help="the host whose token and sessions to use")
    parser.add_argument("--names", choices=["underscore"], help="list memory_save, not memory.save")
    shared.add_project_options(parser, everywhere=False)


def run(options: argparse.Namespace) -> None:
    query = {"names": options.names} if options.names else {}
    Bridge(options.host, os.getcwd(), options.project or "", query).serve()
