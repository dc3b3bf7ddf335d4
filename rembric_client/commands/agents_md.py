from __future__ import annotations

import argparse
import os

from rembric_client import limits
from rembric_client.agents_md.document import DEFAULT_BUDGET, DEFAULT_NAME, Document
from rembric_client.errors import Trouble
from rembric_client.setup import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--file", default="", metavar="NAME", help=f"the file (default: {DEFAULT_NAME})")
    add("--budget", type=int, metavar="TOKENS", help=f"size limit (default: {DEFAULT_BUDGET})")
    add("--auto", action=argparse.BooleanOptionalAction, help="rewrite it as each session ends")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--dry-run", action="store_true", help="print what it would say, and change nothing")
    instead("--remove", action="store_true", help="take the section out, and stop rewriting it")


def run(options: argparse.Namespace) -> None:
    if options.budget is not None and not 0 < options.budget <= limits.BUDGET:
        raise Trouble(f"--budget takes a number from 1 to {limits.BUDGET}.")
    document = Document(os.getcwd(), options.file, options.budget or 0)
    shown = terminal.short(document.path)
    if options.dry_run:
        print(terminal.printable(document.block() or "The project has no memories yet."))
    elif options.remove:
        document.remember(automatic=False)
        print(f"Removed the section from {shown}." if document.remove() else f"{shown} has none.")
    else:
        print(f"Wrote the section of {shown}." if document.write() else f"{shown} is up to date.")
        if document.remember(automatic=options.auto):
            print("The end of each session rewrites it.")
