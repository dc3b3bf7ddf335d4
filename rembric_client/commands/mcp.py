from __future__ import annotations

import argparse
import os

from rembric_client.arguments import Once
from rembric_client.bridge import Bridge
from rembric_client.console import shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="", help="the host whose token and sessions to use")
    parser.add_argument("--names", choices=["underscore"], help="list memory_save, not memory.save")
    parser.add_argument("--tools", choices=["core", "open-mem"], help="list another set of tools")
    parser.add_argument(
        "--project", action=Once, default="", help="a slug, or a folder (default: this one)"
    )
    parser.add_argument("--directory", default="", help="the agent's folder, if it has one open")


def run(options: argparse.Namespace) -> None:
    query = {name: value for name in ("names", "tools") if (value := getattr(options, name))}
    slug, directory = options.project, options.directory
    if slug == os.curdir or os.path.dirname(slug):
        slug, directory = "", shared.existing_folder(slug)
    Bridge(
        options.host, directory if os.path.isdir(directory) else os.getcwd(), slug, query
    ).serve()
