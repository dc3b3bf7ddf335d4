from __future__ import annotations

import argparse

from rembric_client.console.completion import SCRIPTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(SCRIPTS), help="bash, zsh or fish")


def run(options: argparse.Namespace) -> None:
    print(SCRIPTS[options.shell])
